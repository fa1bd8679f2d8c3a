// Views: smaller trees made from a report's tree by hiding frames, threads or ranks.
#pragma once

#include "tree-merge/model/tree.h"

struct view_options {
    bool by_function; // merge the lines of a function
    bool internals;   // keep start-up frames and the insides of MPI, libc and interpreters
    enum { THREADS_LEAD, THREADS_BUSY, THREADS_ALL } threads; // busy: also those in user code
    const rankset *only;                                      // NULL for all ranks
};

struct tree_view {
    struct tree tree;
    node_id *shown_as; // by id in the source: where a stack that ends there ends here
};

// Frames without a name are always merged by the start of their function.
void tree_view_init(struct tree_view *view, const struct tree *source, struct view_options options);
void tree_view_release(struct tree_view *view);
