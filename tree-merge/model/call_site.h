// What a stack is doing, in the terms of the person who wrote the program: their own innermost
// line, and the library function that it has called.
#pragma once

#include "tree-merge/model/frame_kind.h"
#include "tree-merge/model/tree.h"

struct call_site {
    const struct frame *user_frame; // the innermost frame of user code; NULL if there is none
    const struct frame *call; // the function of MPI or a system library that it has called, or NULL
    bool in_mpi;
};
// For the stack that ends at `id`. The pointers are into the tree.
struct call_site call_site_of(const struct tree *tree, node_id id);
// "MPI_Barrier at solver.c:41", "store_cell at solver.c:12", "read, called from load".
struct short_string call_site_phrase(struct call_site where);
