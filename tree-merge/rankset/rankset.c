#include "tree-merge/rankset/rankset.h"

#include <string.h>

#include "common/hash_index.h"
#include "tree-merge/rankset/bitmap.h"

// The canonical form is what adding ranks in rising order gives: see append_rank.
struct rankset {
    uint32_t references, members;
    ARRAY(struct run) runs;
};

rankset *rankset_share(const rankset *set) {
    rankset *shared = (rankset *)set;
    if (shared)
        shared->references++;
    return shared;
}

void rankset_release(rankset **set) {
    if (*set && --(*set)->references == 0) {
        free((*set)->runs.items);
        free(*set);
    }
    *set = NULL;
}

static rankset *make_writable(rankset **set) {
    if (*set && (*set)->references == 1)
        return *set;
    rankset *copy = NEW(rankset, 1);
    copy->references = 1;
    if (*set) {
        copy->members = (*set)->members;
        ARRAY_EACH (run, (*set)->runs)
            *ARRAY_ADD(copy->runs) = *run;
    }
    rankset_release(set);
    return *set = copy;
}

// A rank extends the last run if it can. Otherwise it makes a range with a single neighbour, or a
// stride with two evenly spaced single ranks.
static inline void append_rank(rankset *set, uint32_t rank) {
    size_t count = set->runs.count;
    struct run *last = count ? &set->runs.items[count - 1] : NULL;
    set->members++;
    if (last && rank == last->last + last->stride) {
        last->last = rank;
    } else if (last && count > 1 && last->first == last->last && last[-1].first == last[-1].last &&
               rank - last->first == last->first - last[-1].first) {
        last[-1] = (struct run){last[-1].first, rank, rank - last->first};
        set->runs.count--;
    } else if (last && count & (count - 1)) { // there is room: see array_extend
        set->runs.items[set->runs.count++] = (struct run){rank, rank, 1};
    } else {
        *ARRAY_ADD(set->runs) = (struct run){rank, rank, 1};
    }
}

static void append_run(rankset *target, struct run run) {
    for (uint32_t rank = run.first; rank <= run.last; rank += run.stride) {
        append_rank(target, rank);
        struct run *last = &target->runs.items[target->runs.count - 1];
        if (last->stride == run.stride) {
            uint32_t more = run.stride == 1 ? run.last - rank : (run.last - rank) / run.stride;
            last->last += more * run.stride;
            target->members += more;
            break;
        }
    }
}

void rankset_append(rankset **set, struct run run) {
    append_run(*set && (*set)->references == 1 ? *set : make_writable(set), run);
}

rankset *rankset_range(uint32_t first, uint32_t end) {
    rankset *set = NULL;
    if (first < end)
        rankset_append(&set, (struct run){first, end - 1, 1});
    return set;
}

const struct run *rankset_runs(const rankset *set, size_t *count) {
    *count = set ? set->runs.count : 0;
    return set ? set->runs.items : NULL;
}

// Reads a set from low to high. `run` is what is left of the current run.
struct run_cursor {
    const rankset *set;
    size_t next;
    struct run run;
};

static inline void cursor_load(struct run_cursor *cursor) {
    bool more = cursor->set && cursor->next < cursor->set->runs.count;
    cursor->run =
        more ? cursor->set->runs.items[cursor->next++] : (struct run){RANK_LIMIT, RANK_LIMIT, 1};
}

// Takes the ranks of the current run that are below `end`; there is at least one.
static inline struct run cursor_take(struct run_cursor *cursor, uint32_t end) {
    struct run taken = cursor->run;
    if (taken.last < end) {
        cursor_load(cursor);
        return taken;
    }
    taken.last = end - 1 - (taken.stride == 1 ? 0 : (end - 1 - taken.first) % taken.stride);
    cursor->run.first = taken.last + taken.stride;
    return taken;
}

// The first run from `low` on that reaches `rank`, or the count of runs.
static size_t find_run(const rankset *set, size_t low, uint32_t rank) {
    for (size_t high = set->runs.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (set->runs.items[middle].last < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Skips many unwanted runs below `rank`, if there are that many.
static void cursor_skip(struct run_cursor *cursor, uint32_t rank) {
    size_t far = cursor->next + 16;
    if (cursor->set && far < cursor->set->runs.count && cursor->set->runs.items[far].last < rank) {
        cursor->next = find_run(cursor->set, far, rank);
        cursor_load(cursor);
    }
}

enum { ONLY_A = 1, ONLY_B = 2, BOTH = 4 };

static rankset *combine(const rankset *a, const rankset *b, unsigned keep) {
    struct run_cursor left = {.set = a}, right = {.set = b};
    rankset *result = NULL;
    cursor_load(&left);
    cursor_load(&right);
    while ((left.run.first < RANK_LIMIT || (keep & ONLY_B)) &&
           (right.run.first < RANK_LIMIT || (keep & ONLY_A)) &&
           MIN(left.run.first, right.run.first) < RANK_LIMIT) {
        struct run piece;
        unsigned source = BOTH;
        if (left.run.first < right.run.first) {
            source = ONLY_A;
            piece = cursor_take(&left, right.run.first);
            if (!(keep & source))
                cursor_skip(&left, right.run.first);
        } else if (right.run.first < left.run.first) {
            source = ONLY_B;
            piece = cursor_take(&right, left.run.first);
            if (!(keep & source))
                cursor_skip(&right, left.run.first);
        } else {
            bool in_step = left.run.stride == right.run.stride;
            uint32_t end = 1 + (in_step ? MIN(left.run.last, right.run.last) : left.run.first);
            piece = cursor_take(&left, end);
            cursor_take(&right, end);
        }
        if (keep & source)
            rankset_append(&result, piece);
    }
    return result;
}

void rankset_join(rankset **set, const rankset *other) {
    if (!other || *set == other)
        return;
    if (!*set) {
        *set = rankset_share(other);
    } else if (rankset_first(other) > rankset_last(*set)) {
        ARRAY_EACH (run, other->runs)
            rankset_append(set, *run);
    } else {
        rankset *joined = combine(*set, other, ONLY_A | ONLY_B | BOTH);
        rankset_release(set);
        *set = joined;
    }
}

void rankset_add(rankset **set, uint32_t rank) {
    if (!*set || rank > rankset_last(*set)) {
        append_rank(make_writable(set), rank);
    } else if (!rankset_has(*set, rank)) {
        AUTO_RANKSET rankset *single = rankset_range(rank, rank + 1);
        rankset_join(set, single);
    }
}

void rankset_remove(rankset **set, const rankset *other) {
    rankset *rest = rankset_difference(*set, other);
    rankset_release(set);
    *set = rest;
}

static rankset *union_by_halves(rankset *const *sets, size_t count) {
    if (count < 2)
        return count ? rankset_share(sets[0]) : NULL;
    rankset *low = union_by_halves(sets, count / 2);
    AUTO_RANKSET rankset *high = union_by_halves(sets + count / 2, count - count / 2);
    rankset_join(&low, high);
    return low;
}

rankset *rankset_union(rankset *const *sets, size_t count) {
    return count > 1 && rankset_bitmap_is_faster(sets, count) ? rankset_bitmap_union(sets, count)
                                                              : union_by_halves(sets, count);
}

rankset *rankset_take_union(rankset_list *sets) {
    rankset *all = rankset_union(sets->items, sets->count);
    ARRAY_EACH (set, *sets)
        rankset_release(set);
    free(sets->items);
    return all;
}

static bool lies_in_one_range(const rankset *part, const rankset *set) {
    const struct run *run = &set->runs.items[find_run(set, 0, rankset_first(part))];
    return run->stride == 1 && run->first <= rankset_first(part) && run->last >= rankset_last(part);
}

rankset *rankset_intersection(const rankset *a, const rankset *b) {
    if (rankset_count(b) < rankset_count(a))
        return rankset_intersection(b, a);
    if (!a || a == b)
        return rankset_share(a);
    if (rankset_first(a) > rankset_last(b) || rankset_first(b) > rankset_last(a))
        return NULL;
    if (lies_in_one_range(a, b))
        return rankset_share(a);
    return combine(a, b, BOTH);
}

rankset *rankset_difference(const rankset *a, const rankset *b) {
    AUTO_RANKSET rankset *common = rankset_intersection(a, b);
    if (rankset_count(common) == rankset_count(a))
        return NULL;
    return common ? combine(a, common, ONLY_A) : rankset_share(a);
}

uint32_t rankset_count(const rankset *set) {
    return set ? set->members : 0;
}

uint32_t rankset_first(const rankset *set) {
    return set ? set->runs.items[0].first : RANK_LIMIT;
}

uint32_t rankset_last(const rankset *set) {
    return set ? set->runs.items[set->runs.count - 1].last : 0;
}

uint32_t rankset_next(const rankset *set, uint32_t rank) {
    if (!set || rank > rankset_last(set))
        return RANK_LIMIT;
    struct run run = set->runs.items[find_run(set, 0, rank)];
    if (rank <= run.first || run.stride == 1)
        return MAX(rank, run.first);
    return run.first + (rank - run.first + run.stride - 1) / run.stride * run.stride;
}

uint32_t rankset_step(const rankset *set, uint32_t rank, uint32_t *run) {
    if (!set || *run >= set->runs.count)
        return rankset_next(set, rank + 1);
    const struct run *own = &set->runs.items[*run];
    if (rank < own->first || rank > own->last) // the set has changed
        return rankset_next(set, rank + 1);
    if (rank < own->last)
        return own->stride == 1 ? rank + 1 : rank + own->stride - (rank - own->first) % own->stride;
    return ++*run < set->runs.count ? own[1].first : RANK_LIMIT;
}

bool rankset_has(const rankset *set, uint32_t rank) {
    return rank < RANK_LIMIT && rankset_next(set, rank) == rank;
}

bool rankset_covers(const rankset *set, const rankset *part) {
    AUTO_RANKSET rankset *common = rankset_intersection(set, part);
    return rankset_count(common) == rankset_count(part);
}

bool rankset_meets(const rankset *a, const rankset *b) {
    AUTO_RANKSET rankset *common = rankset_intersection(a, b);
    return common != NULL;
}

bool rankset_equal(const rankset *a, const rankset *b) {
    return a == b || (a && b && a->runs.count == b->runs.count &&
                      !memcmp(a->runs.items, b->runs.items, a->runs.count * sizeof(struct run)));
}

uint64_t rankset_hash(const rankset *set) {
    return hash_mix(hash_mix(rankset_count(set), rankset_first(set)), rankset_last(set));
}
