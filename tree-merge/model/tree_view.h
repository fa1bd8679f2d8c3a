// Views: smaller trees made from a report's tree by hiding frames, threads or ranks.
#pragma once

#include "tree-merge/model/tree.h"

struct view_options {
    bool by_function; // merge the lines of a function
    bool internals;   // keep start-up frames and the insides of MPI, libc and interpreters
    enum { THREADS_LEAD, THREADS_BUSY, THREADS_ALL } threads; // busy: also those in user code
    const rankset *only;                                      // NULL for all ranks
};

struct view {
    struct tree tree;
    node_id *shown_as; // by id in the source: where a stack that ends there ends here
};

// Frames without a name are always merged by the start of their function.
void view_init(struct view *view, const struct tree *source, struct view_options options);
void view_release(struct view *view);

// What a stack is doing, in the terms of the person who wrote the program.
struct call_site {
    const struct frame *site; // the innermost frame of user code; NULL if there is none
    const struct frame *call; // the function of MPI or a system library that it has called, or NULL
    bool in_mpi;
};
// For the stack that ends at `id`. The pointers are into the tree.
struct call_site call_site_of(const struct tree *tree, node_id id);
// "MPI_Barrier at solver.c:41", "store_cell at solver.c:12", "read, called from load".
struct short_string call_site_phrase(struct call_site where);
