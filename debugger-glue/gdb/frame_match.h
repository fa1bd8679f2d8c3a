// Finds a frame of a report in the stack that gdb sees. The two differ: gdb names functions in its
// own way, shows ATP's frames and tail calls, and may look at a later moment.
#pragma once

#include "debugger-glue/gdb/backtrace_parse.h"

// What is compared of a frame. Hashes stand for the text, to keep command lines short.
struct frame_signature {
    uint32_t name, place; // 0 if unknown
    uint32_t address;     // its low 12 bits, which loading does not change, plus 1; 0 if unknown
};

// The wanted frame with the frames around it, innermost first. Empty stands for the innermost frame
// of the user's own code.
struct frame_match {
    ARRAY(struct frame_signature) signatures;
    size_t wanted;
    bool outer; // they lie outside a long recursion, so gdb must list its outermost frames
};

// `frames` is a report's stack, outermost first, of which `wanted` is an index.
struct frame_match frame_match_make(const struct frame *frames, size_t count, size_t wanted);
void frame_match_release(struct frame_match *match);

// One word of plain characters. The caller frees it.
char *frame_match_format(const struct frame_match *match);
// Text that frame_match_format did not make gives an empty match.
struct frame_match frame_match_parse(const char *text);

// The argument for atp-stack.
int frame_match_frame_count(const struct frame_match *match);
// The frame to select; NULL for an empty stack. If the wanted frame is no longer on the stack, sets
// `*moved` and gives the innermost frame of user code.
const struct gdb_frame *frame_match_find(const struct frame_match *match,
                                         const gdb_backtrace *stack, bool *moved);
