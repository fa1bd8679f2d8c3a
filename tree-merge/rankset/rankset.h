// Sets of ranks, held as strided runs in one canonical form.
//
// Sets are shared by reference count, and NULL is the empty set. Functions that change a set take
// its address and copy it first if it is shared. Whoever gets a set returned releases it.
#pragma once

#include "common/error.h"
#include "common/launch.h"
#include "common/memory.h"
#include "common/text.h"

typedef struct rankset rankset;
#define AUTO_RANKSET AUTO(rankset_release)

rankset *rankset_share(const rankset *set);
void rankset_release(rankset **set);
// The ranks from `first` up to, but not including, `end`.
rankset *rankset_range(uint32_t first, uint32_t end);

// Both are cheapest when ranks come in rising order.
void rankset_add(rankset **set, uint32_t rank);
void rankset_join(rankset **set, const rankset *other);
void rankset_remove(rankset **set, const rankset *other);

// The union of many sets, in O(n log count).
rankset *rankset_union(rankset *const *sets, size_t count);
// The same for a list that owns its sets. Releases them, and frees the list.
typedef ARRAY(rankset *) rankset_list;
rankset *rankset_take_union(rankset_list *sets);
rankset *rankset_intersection(const rankset *a, const rankset *b);
rankset *rankset_difference(const rankset *a, const rankset *b);

uint32_t rankset_count(const rankset *set);
// For the empty set the first is RANK_LIMIT, and the last is 0.
uint32_t rankset_first(const rankset *set);
uint32_t rankset_last(const rankset *set);
// The lowest member that is at least `rank`, or RANK_LIMIT.
uint32_t rankset_next(const rankset *set, uint32_t rank);
bool rankset_has(const rankset *set, uint32_t rank);
bool rankset_covers(const rankset *set, const rankset *part);
bool rankset_meets(const rankset *a, const rankset *b);
bool rankset_equal(const rankset *a, const rankset *b);
uint64_t rankset_hash(const rankset *set);

// The member after `rank`, in constant time if `*run` is the index of its run. Keeps that true.
uint32_t rankset_step(const rankset *set, uint32_t rank, uint32_t *run);

#define RANKSET_EACH(rank, set) \
    for (uint32_t rank = rankset_first(set), rank##_run = 0; (rank) < RANK_LIMIT; \
         (rank) = rankset_step(set, rank, &rank##_run))

// The runs, for code that works on ranges. A run of one rank has stride 1.
struct run {
    uint32_t first, last, stride;
};
const struct run *rankset_runs(const rankset *set, size_t *count);
// Adds a run that starts above every member.
void rankset_append(rankset **set, struct run run);

// Reads "0-3,7", "[0-3, 7]", "0..3" and "0-62:2". With a `size`, it also reads "all" and refuses
// ranks that such a job lacks.
bool rankset_parse(const char *text, uint32_t size, rankset **set, struct error *error);
// "0-3,7" or "0-62:2". The caller frees it.
char *rankset_format(const rankset *set);
void rankset_write(const rankset *set, struct buffer *out);
// The same without strides.
char *rankset_format_plain(const rankset *set);
// For people: at most about `width` characters, ending in "..." if ranks were left out.
struct short_string rankset_phrase(const rankset *set, size_t width);
