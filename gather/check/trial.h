// One run of a launcher, which ends by a deadline or when the user interrupts the check.
#pragma once

#include "common/subprocess.h"
#include "tree-merge/model/report.h"

// Starts as {0}.
struct trial {
    char *output; // both streams; NULL unless it was run
    int status;   // as a shell would give it
    bool timed_out;
    nanos limit;
    struct report *report; // NULL if none was found
};
void trial_release(struct trial *trial);

// From now on, a signal that would end this process ends the running trial instead.
void trials_catch_interruptions(void);
// The last such signal, or 0.
int trials_interruption(void);

void trial_run(struct trial *trial, const command_line *line, nanos limit);
bool trial_printed_summary(const struct trial *trial);
