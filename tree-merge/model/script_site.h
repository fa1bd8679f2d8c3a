// The part of a call site that is particular to stacks with Python frames.
#pragma once

#include "tree-merge/model/call_site.h"

struct script_site {
    // The innermost Python frame of the user's own or, if there is none, of any code. ROOT if the
    // stack has no Python frames.
    node_id line;
    // The same, unless that line has called native code of the user's own: then its innermost
    // frame.
    node_id user;
    const char *callee; // what the line has called, or NULL
    const struct frame
        *uncaught; // the marker, if the line has raised an exception that ended the script
};
// For the stack that ends at `id`.
struct script_site script_site_of(const struct tree *tree, node_id id);

// "mesh.py:12 in count_cells"; frame_place() for a native frame or a module's own code.
struct short_string script_site_place(const struct frame *frame);
// "comm.allreduce (MPI_Bcast) at mesh.py:12 in count_cells", for a site that has a script_frame.
struct short_string script_site_phrase(struct call_site where);
