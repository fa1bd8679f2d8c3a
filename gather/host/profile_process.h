// An agent's profile. It is taken in a process of its own, so that the agent stays free to serve a
// crash, and is handed to a worker through shared memory.
#pragma once

#include "gather/host/local_ranks.h"
#include "tree-merge/model/report.h"

// Starts as {0}.
struct profile_process {
    pid_t pid;           // 0 if no profile is being taken or kept
    uint64_t ranks_hash; // tells whether ranks have joined since
    nanos duration;      // 0 for the whole run
    struct profile_process_mailbox *mailbox;
};

// Starts afresh, unless a profile of the whole run with these ranks is under way.
bool profile_process_start(struct profile_process *process, const struct local_ranks *ranks,
                           nanos duration, nanos interval);
// With `ranks`, also has them stop timing their calls.
void profile_process_stop(struct profile_process *process, const struct local_ranks *ranks);

// A thread can have one tracer, so the profile pauses while a worker takes stacks.
void profile_process_pause(const struct profile_process *process, bool paused);

// Merges the profile so far into `part`.
void profile_process_collect(const struct profile_process *process, struct report *part,
                             nanos deadline);
