// The line on which the user types a search, a filter or a rank.
#pragma once

#include "common/text.h"

struct viewer;

struct question {
    const char *label, *example;
    void (*accept)(struct viewer *viewer, const char *text);
    // These may be NULL.
    void (*change)(struct viewer *viewer, const char *text);
    void (*cancel)(struct viewer *viewer);
};

struct prompt {
    const struct question *question; // NULL while none is asked
    struct short_string answer;
};

// Answers a key while a question is asked.
void prompt_edit(struct viewer *viewer, const char *key);
