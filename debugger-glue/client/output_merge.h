// Folds the answers of many ranks, so that what they agree on is printed once.
#pragma once

#include "tree-merge/rankset/rankset.h"

// Starts as {0}, or with its options.
struct fold {
    // Without `exact`, answers are also equal if they differ only in what differs between any two
    // processes: randomised addresses and process ids. Those are then shown as "...".
    bool exact;
    // Folds each "name = value" of an answer by itself, and keeps those of one name together.
    bool by_variable;
    ARRAY(struct fold_group) groups;
};

// Empty answers are left out.
void fold_add(struct fold *fold, uint32_t rank, const char *answer);
// Writes each line as "[0-2,5]: text", safe for a terminal, and empties the fold.
void fold_write(struct fold *fold, struct buffer *out);
