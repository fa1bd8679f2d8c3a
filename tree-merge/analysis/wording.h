// Phrases about ranks that the verdicts share.
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// Picks the form that agrees with one rank, or with several.
static inline const char *agree(const rankset *ranks, const char *one, const char *several) {
    return rankset_count(ranks) == 1 ? one : several;
}

// "rank 4", "ranks 0-3,5" or "312 ranks (0,7,9,...)".
struct phrase ranks_phrase(const rankset *ranks);
// The same to open a sentence.
struct phrase ranks_subject(const rankset *ranks);
// The same, with a single rank's host and pid: "Rank 4 (n3, pid 2214)".
struct phrase ranks_introduced(const struct report *report, const rankset *ranks);

// Ranks whose lead threads are doing the same thing.
struct crowd {
    rankset *ranks;
    const char *place; // whereabouts_phrase, interned
    const char *call;  // the name of the library function, or NULL
    const char *site;  // "load_block at io.c:88", or NULL
    bool in_mpi;
};
typedef ARRAY(struct crowd) crowd_list;
// Groups the ranks that have a stack and are not `except`, the largest group first.
crowd_list crowds_find(const struct report *report, const rankset *except);
void crowds_release(crowd_list *crowds);
// Says in one sentence where they are. `other` is for when some ranks were already spoken of.
void crowds_describe(const struct report *report, crowd_list crowds, bool other,
                     struct buffer *out);
