// The Python frames of one thread.
#pragma once

#include "gather/python/line_table.h"
#include "gather/python/threads.h"

struct python_frame {
    const char *function, *file; // interned
    struct python_position position;
    const char *callee; // NULL until someone asks python_callee()
    // An address in the native frame of the interpreter that runs it; 0 if the version has none.
    uint64_t mark;
    uint64_t address, code; // of the frame and of its code object
};

enum { PYTHON_DEPTH_LIMIT = 1 << 14 };

// Starts as {0}.
struct python_stack {
    ARRAY(struct python_frame) frames; // innermost first
    size_t ended;       // how many of the outermost are those of a traceback, and run no longer
    bool is_cut;        // it is deeper than PYTHON_DEPTH_LIMIT, and lacks its outer frames
    bool is_unreadable; // it changed or made no sense, and so has no frames
};

// Replaces `*stack`. It has the frames that a traceback would show. Unless the thread `is_held`,
// they count only if they are the same before and after their code is read.
void python_stack_read(struct python_reader *reader, pid_t tid, bool is_held,
                       struct python_stack *stack);
void python_stack_release(struct python_stack *stack);
