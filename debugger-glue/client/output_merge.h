// Merges the answers of many ranks, so that what they agree on is printed once.
#pragma once

#include "tree-merge/rankset/rankset.h"

// Starts as {0}, or with its options.
struct output_merge {
    // Without `exact`, answers are also equal if they differ only in what differs between any two
    // processes: randomised addresses and process ids. Those are then shown as "...".
    bool exact;
    // Merges each "name = value" of an answer by itself, and keeps those of one name together.
    bool by_variable;
    ARRAY(struct output_merge_group) groups;
};

// Empty answers are left out.
void output_merge_add(struct output_merge *merge, uint32_t rank, const char *answer);
// Writes each line as "[0-2,5]: text", safe for a terminal, and empties `merge`.
void output_merge_write(struct output_merge *merge, struct buffer *out);
