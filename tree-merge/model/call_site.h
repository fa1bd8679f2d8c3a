// What a stack is doing, in the terms of the person who wrote the program: their own innermost
// line, and what it has called. Everything that names "the user's frame" asks call_site_of.
#pragma once

#include "tree-merge/model/frame_kind.h"
#include "tree-merge/model/tree.h"

// The pointers are into the tree, and NULL where there is no such frame. From the outside in:
struct call_site {
    const struct frame *user_frame;    // the innermost of the user's own code, past error wrappers
    node_id user_node;                 // its node, or ROOT
    const struct frame *library_entry; // the function of someone else's library that it has called
    const struct frame *library_frame; // the innermost frame of such libraries, past error wrappers
    const struct frame *error_wrapper; // a function that only ends the program, as PetscError
    const struct frame *call;          // the function of MPI or a system library that was called
    bool in_mpi;
    // In a stack with Python frames: the script's line, which is mostly user_frame, and its call.
    const struct frame *script_frame;
    const char *callee;
    const struct frame *uncaught; // the marker of an exception by which that line ended the script
};
// For the stack that ends at `id`.
struct call_site call_site_of(const struct tree *tree, node_id id);
// The same without asking whose code it is, as a profile does: `user_frame` is the innermost frame
// outside MPI and the system's libraries.
struct call_site call_site_innermost(const struct tree *tree, node_id id);

// Whether the call is one by which a program ends itself on purpose.
bool call_site_ends_program(struct call_site where);
// Whether the call is one that only lets time pass.
bool call_site_sleeps(struct call_site where);

// "MPI_Barrier at solver.c:41", "store_cell at solver.c:12", "read, called from load",
// "MPI_Allreduce, within KSPSolve, called from main at ex.c:9".
struct short_string call_site_phrase(struct call_site where);
