// Phrases about ranks that the verdicts share.
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// Picks the form that agrees with one rank, or with several.
static inline const char *agree(const rankset *ranks, const char *one, const char *several) {
    return rankset_count(ranks) == 1 ? one : several;
}

// "rank 4", "ranks 0-3,5" or "312 ranks (0,7,9,...)".
struct short_string ranks_phrase(const rankset *ranks);
// The same to open a sentence.
struct short_string ranks_subject(const rankset *ranks);
// The same, with a single rank's host and pid: "Rank 4 (n3, pid 2214)".
struct short_string ranks_introduced(const struct report *report, const rankset *ranks);

// Ranks whose lead threads are doing the same thing.
struct equivalence_class {
    rankset *ranks;
    const char *place; // call_site_phrase, interned
    const char *call;  // the name of the library function, or NULL
    const char *site;  // "load_block at io.c:88", or NULL
    bool in_mpi;
};
typedef ARRAY(struct equivalence_class) class_list;
// Communicators the ranks that have a stack and are not `except`, the largest communicator first.
class_list classes_find(const struct report *report, const rankset *except);
void classes_release(class_list *classes);
// Says in one sentence where they are. `other` is for when some ranks were already spoken of.
void classes_describe(const struct report *report, class_list classes, bool other,
                      struct buffer *out);
