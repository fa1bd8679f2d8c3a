// Takes a trace: the program counters of a whole stack.
#pragma once

#include "gather/inspect/frame_cursor.h"
#include "signal-handler/shm/stack_trace.h"

// Walks a frame cursor to its end. The arguments are those of cursor_start().
void unwind_stack(struct address_space *space, struct registers registers,
                  const struct stack_copy *copy, bool may_guess, struct trace *trace);

// The address to look up for frame `level`: inside the call, for a return address.
static inline uint64_t trace_address(const struct trace *trace, uint64_t level) {
    uint64_t pc = trace->pcs[trace_index(level)];
    return pc & TRACE_EXACT ? pc & ~TRACE_EXACT : pc - 1;
}
