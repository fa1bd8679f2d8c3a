// A host's part of a report.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "gather/inspect/signal_unwind.h"

struct snapshot_plan {
    unsigned samples; // the tree shows the last; the others tell whether ranks move
    nanos interval;
    const rankset *polling;     // ranks that are known to have made failing tests lately
    enum signal_whom signalled; // where ranks cannot be read
    // Waits until a sample is due, and returns false if no more are wanted. May be NULL.
    bool (*wait)(const void *context, nanos due);
    const void *context;
    nanos values_time;          // the longest that reading variables may take; 0 reads none
    const rankset *progressing; // ranks that are known to have made progress lately
};

// Adds this host, and the stacks, states and failures of the targets, to the report.
void snapshot_take(struct report *report, const struct target *targets, size_t count,
                   struct snapshot_plan plan);

// The two steps of that which a core file needs too. The first puts the rank's stacks into the
// tree, and its threads into `process`. `overwritten_file` names a binary to blame, or is NULL.
void snapshot_add_threads(struct report *report, struct rank_capture *rank,
                          struct process *process);
void snapshot_add_failure(struct report *report, struct rank_capture *rank,
                          const struct process *process, struct rank_failure own,
                          const char *overwritten_file);

// The program that a process runs, as its user named it; for an interpreter, with the script.
const char *snapshot_command(pid_t pid);
// The same from its arguments, which lie one after another in memory.
const char *snapshot_command_of(char *const *words);
// Its arguments, directory, start and job name.
struct job_run snapshot_run(const struct target *target);
// As much of that as its arguments and environment tell. Either may be NULL.
struct job_run snapshot_run_of(char *const *words, char *const *environment);
