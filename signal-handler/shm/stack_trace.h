// A thread's stack as program counters. Async-signal-safe.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A deep stack keeps its innermost and its outermost TRACE_HALF frames.
enum { TRACE_HALF = 384, TRACE_DEPTH_LIMIT = 4 << 20 };
#define TRACE_EXACT (1ULL << 63) // the frame was interrupted, so this is no return address
struct trace {
    uint64_t depth; // of the whole stack
    uint64_t top;   // the outermost stack pointer
    bool complete;  // the walk reached the outermost frame
    uint64_t pcs[2 * TRACE_HALF];
    uint64_t sps[2 * TRACE_HALF]; // their stack pointers, by which Python's frames are placed
};

// The place of frame `level`, counted from the innermost. The second half of `pcs` is a ring.
static inline size_t trace_index(uint64_t level) {
    return level < TRACE_HALF ? level : TRACE_HALF + level % TRACE_HALF;
}

static inline void trace_add(struct trace *trace, uint64_t pc, bool exact, uint64_t sp) {
    trace->pcs[trace_index(trace->depth)] = (pc & ~TRACE_EXACT) | (exact ? TRACE_EXACT : 0);
    trace->sps[trace_index(trace->depth)] = sp;
    trace->depth++;
    trace->top = sp;
}
