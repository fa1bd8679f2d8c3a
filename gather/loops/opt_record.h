// What a compiler's optimization record says of the vectorization of loops. The files are large and
// mostly about other things, so they are cut into entries, and few of those are parsed.
#pragma once

#include <stdbool.h>

#include "common/clock.h"
#include "common/memory.h"

// One attempt at one copy of a loop. Strings are interned.
struct loop_verdict {
    const char *file;     // as the compiler was given it
    const char *function; // the symbol that has the code
    uint32_t line;
    uint32_t call_line; // if the loop was inlined: the line of that function; 0 if unknown
    bool is_vectorized;
    bool may_be_outer;  // gcc may place its verdict on an outer loop at the line of the inner
    const char *remark; // how, or why not; may be NULL
};
typedef ARRAY(struct loop_verdict) verdict_list;

struct record_query {
    bool (*wants)(const char *function);
    nanos deadline;
};

enum record_outcome { RECORD_READ, RECORD_DAMAGED, RECORD_TOO_LONG, RECORD_UNSUPPORTED };

// These append to `verdicts`, which are of no use unless all was read. They leave the file open.
enum record_outcome gcc_record_read(int file, struct record_query query, verdict_list *verdicts);
enum record_outcome clang_record_read(int file, struct record_query query, verdict_list *verdicts);
