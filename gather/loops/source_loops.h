// Where the loops of a source file begin and end. A compiler's record names only one line of each,
// and samples fall on the others.
#pragma once

#include "common/memory.h"
#include "common/text.h"

struct source_loop {
    uint32_t first, last;
    uint32_t header_last; // up to this line it says how to loop
    uint32_t tail_first;  // and from this one on, if it is not 0: the `while` of a `do`
    uint32_t directive;   // the line of an OpenMP pragma for it, by which clang names it; or 0
    // A macro or an array statement, which is a loop only if a compiler says so.
    bool is_implicit;
    bool shares_line; // it begins on the line of an earlier loop's header, and is not inside that
};
// In the order in which they begin, so an inner one follows its outer.
typedef ARRAY(struct source_loop) source_loop_list;

// These take any text, which must end with a zero byte. The caller frees the items.
source_loop_list source_loops_of_c(const char *text);
source_loop_list source_loops_of_fortran(const char *text, bool is_fixed_form);
// Chooses by the file's name.
source_loop_list source_loops_find(const char *path, const char *text);

// The loop that a compiler means by a line, or NULL if there is none or if two share that line.
// `*is_header` tells whether the line is one that says how to loop.
const struct source_loop *source_loop_named(source_loop_list loops, uint32_t line, bool *is_header);

static inline bool source_loop_holds(const struct source_loop *loop, uint32_t line) {
    return (loop->directive ?: loop->first) <= line && line <= loop->last;
}
