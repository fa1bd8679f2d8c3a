// A profile's hottest loops, and what the compiler has said of them. Strings are interned.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/memory.h"

// A compiler may make several copies of a loop, and vectorize only some.
enum loop_verdict_kind { LOOP_SCALAR, LOOP_PARTLY, LOOP_VECTORIZED, LOOP_VERDICT_COUNT };
// "not vectorized", "partly vectorized" or "vectorized".
const char *loop_verdict_name(enum loop_verdict_kind verdict);

struct hot_loop {
    const char *file, *function;
    const char *inlined_into; // or NULL
    uint32_t line, last_line;
    const char *source; // the text of its first line, or NULL
    uint64_t samples;   // of all ranks, without those of the hot loops within it
    enum loop_verdict_kind verdict;
    const char *compiler, *remark; // how it was vectorized, or why not; may be NULL
};

struct hot_loops {
    ARRAY(struct hot_loop) list; // the hottest first
    const char *advice;          // a sentence on why notes are missing, or NULL
    bool were_sought;
};

// Joins equal loops, and sorts them.
void hot_loops_tidy(struct hot_loops *loops);
// The innermost that holds the line, or NULL. Of a loop's copies, it prefers the one in `function`.
const struct hot_loop *hot_loops_at(const struct hot_loops *loops, const char *file, uint32_t line,
                                    const char *function);
