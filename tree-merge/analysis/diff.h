// Which ranks moved between two reports. A rank has moved if the stack of its lead thread differs.
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// Ranks that had one stack and now have one stack.
struct move {
    rankset *ranks;
    const char *from, *to; // in words, interned; NULL where the ranks have no stack
    bool stayed;
};

struct diff {
    ARRAY(struct move) moves;    // those that stayed, then the others; the rarest first in each
    rankset *stayed, *moved;     // of the ranks that have a stack in both
    rankset *vanished, *arrived; // with a stack only in the first, and only in the second
    const char *jobs; // if the reports are of different jobs, a sentence that says so; interned
    nanos elapsed;    // 0 if unknown
};

// Compares stacks as `options` show them.
void diff_init(struct diff *diff, const struct report *before, const struct report *after,
               struct view_options options);
void diff_release(struct diff *diff);

// "In 5 s, ranks 0-3 moved and rank 4 did not."
void diff_describe(const struct diff *diff, struct buffer *out);
// "still in f at a.c:3", "f at a.c:3 -> g at a.c:9".
struct short_string move_phrase(const struct move *move);
// The description, and a line for each move.
void diff_write(const struct diff *diff, struct buffer *out);
