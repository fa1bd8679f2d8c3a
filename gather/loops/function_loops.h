// The loops in one function's code, each with the one verdict that stands for all that the compiler
// has said of it.
#pragma once

#include "gather/loops/record_search.h"
#include "gather/loops/source_loops.h"

struct loop_source {
    const char *path;
    nanos written; // 0 if it cannot be read
    source_loop_list loops;
};
// `path` is interned. Each file is read once.
const struct loop_source *loop_source_read(const char *path);

// Fills in the innermost loop that holds the frame's line and has a verdict, except for its samples
// and functions. `call_line` is as in struct loop_verdict.
bool function_loops_find(const struct found_record *record, const struct built_unit *unit,
                         const struct frame *frame, uint32_t call_line, struct hot_loop *loop);
