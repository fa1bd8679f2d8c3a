// Which ranks wait for other ranks or for a GPU, and where, as far as their stacks and errors show.
#pragma once

#include "tree-merge/analysis/stacks/surrender.h"
#include "tree-merge/analysis/stacks/waiting_calls.h"

// The ranks that wait, or have given up waiting, at one line of the user's.
struct waiting_place {
    rankset *ranks;
    enum awaited awaited;
    struct claimed_call call; // named as the line spells it: "dist.all_reduce"
    const char *caller;       // the user's line that has led to this one, or NULL; interned
};

struct stack_waits {
    ARRAY(struct waiting_place) places; // the fullest first
    rankset *all;                       // with those that have given up, at a place or not
    rankset *gave_up;
    rankset *by_reason[SURRENDER_COUNT]; // of those
};
struct stack_waits stack_waits_find(const struct report *report);
void stack_waits_release(struct stack_waits *waits);
