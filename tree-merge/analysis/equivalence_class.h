// Equivalence classes, as STAT calls them: the ranks whose lead threads are at one call site.
#pragma once

#include "tree-merge/model/report.h"

// The strings are interned.
struct equivalence_class {
    rankset *ranks;
    const char *place;           // the call site, as call_site_phrase puts it
    const char *call;            // the name of the library function, or NULL
    const char *user_code;       // "load_block at io.c:88"; NULL if a script leads there
    const char *site, *function; // the same as "io.c:88" and "load_block"; NULL without a line
    const char *callee;          // what that line has called, if that is no function of MPI's
    bool in_mpi, awaits_gpu;
};
typedef ARRAY(struct equivalence_class) class_list;

// Sorts the ranks that have a stack and are not in `except` into classes, the largest first.
class_list equivalence_classes_find(const struct report *report, const rankset *except);
void equivalence_classes_release(class_list *classes);
// Says in one sentence where they are. `other` is for when some ranks were already spoken of.
void equivalence_classes_describe(const struct report *report, class_list classes, bool other,
                                  struct buffer *out);
// What some ranks do, by their largest class: "sleeps in load_block at io.c:88".
struct short_string activity_phrase(const struct report *report, const rankset *ranks);
