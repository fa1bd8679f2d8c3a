// Other programs that atp-dump runs for their output, several at a time and under a deadline.
#pragma once

#include "common/clock.h"
#include "common/text.h"
#include "gather/launcher/remote_shell.h"

struct child {
    command_line line;
    void (*function)(const void *argument); // runs in a forked process in place of `line`
    const void *argument;
    struct buffer output, errors;
    pid_t pid;
    int pipes[2];
};

// Runs them all, and kills those that are left at the deadline. `on_wait`, which may be NULL,
// is told now and then how many have ended.
void children_run(struct child *children, size_t count, nanos deadline,
                  void (*on_wait)(size_t ended, size_t count));
void child_release(struct child *child);

// The output of one command, which is empty if it failed. The caller frees it.
char *child_output(const char *const *words);
