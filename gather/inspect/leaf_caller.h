// The caller of a function whose return address is in a link register that was not read. That is so
// for a thread that sleeps in a short function of libc's, and must not be stopped.
#pragma once

#include "gather/inspect/frame_cursor.h"

// Both are 0 if nothing is known.
struct leaf_caller {
    uint64_t return_address; // 0 if the stack does not tell which call it was
    uint64_t frame;          // the caller's frame record: its caller's, and its own return address
};

// The cursor is in the function, and `sp` is the caller's stack pointer.
struct leaf_caller leaf_caller_find(struct frame_cursor *cursor, uint64_t sp);
