// Commands that atp-gdb runs and talks to through pipes.
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct child {
    pid_t pid;
    int input, output; // our ends of its standard input and output; -1 once closed
};

enum child_kind {
    CHILD_NEAR,  // shares our standard error and our terminal's signals
    CHILD_APART, // writes errors to its output, and has a session of its own
};

bool child_start(struct child *child, char *const *words, enum child_kind kind,
                 struct error *error);
// Closes the pipes and waits for it. Returns its exit status, as a shell would give it.
int child_finish(struct child *child);
// Closes the pipes, and leaves it to end by itself.
void child_leave(struct child *child);
