// One profile of this host's ranks. It is taken in a process of its own, so that the agent stays
// free to serve a crash, and is handed to a worker through shared memory.
#pragma once

#include "gather/host/local_ranks.h"
#include "tree-merge/model/report.h"

// A thread can have only one tracer. So profiles take turns, and all give way to a worker that
// takes stacks. This lies in memory that they share.
struct tracer_turn {
    _Atomic pid_t holder; // 0 between samples
    _Atomic bool paused;
};
// Waits briefly for a sample that is being taken.
void tracer_turn_pause(struct tracer_turn *turn, bool paused);

struct profile_process {
    pid_t pid;            // 0 once it has ended. A timed profile then stays in the mailbox
    nanos duration;       // 0 for the whole run
    const char *counters; // the events to count, or NULL
    bool is_traced;       // the job
    struct tracer_turn *turn;
    struct profile_mailbox *mailbox;
};

// The caller sets `duration`, `counters`, `is_traced` and `turn`. Fails with errno set.
bool profile_process_start(struct profile_process *process, const struct local_ranks *ranks,
                           nanos interval);
// For when its process has been waited for.
void profile_process_note_exit(struct profile_process *process);
// Ends the process, and drops the profile.
void profile_process_release(struct profile_process *process);

// Merges the profile so far into `part`.
void profile_process_collect(const struct profile_process *process, struct report *part,
                             nanos deadline);
