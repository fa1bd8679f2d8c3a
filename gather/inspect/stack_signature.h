// What a trace says of its thread, without looking up any names.
#pragma once

#include "gather/inspect/python_frames.h"

struct stack_signature {
    // A hash that holds while the thread stays in one user function or call, and on one Python
    // line.
    uint64_t place;
    bool in_user_code; // some frame is
    bool in_mpi;       // it has called MPI from there
};
struct stack_signature stack_signature_of(struct address_space *space, const struct trace *trace,
                                          const struct python_stack *python);
