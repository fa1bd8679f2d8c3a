// An agent's profile. It is taken in a process of its own, so that the agent stays free to serve
// a crash, and is handed to an incident's worker through shared memory.
#pragma once

#include "gather/host/local_ranks.h"
#include "tree-merge/model/report.h"

// Starts as {0}.
struct profile_process {
    pid_t pid;       // 0 if no profile is being taken or kept
    uint64_t locals; // a hash of the ranks that it covers
    nanos duration;  // 0 for the whole run
    struct profiling_mailbox *mailbox;
};

// Starts afresh, unless a profile of the whole run with these ranks is under way.
void profile_process_start(struct profile_process *profile_process,
                           const struct local_ranks *ranks_here, nanos duration, nanos interval);
void profile_process_stop(struct profile_process *profile_process,
                          const struct local_ranks *ranks_here);

// A thread can have one tracer, so the profile pauses while an incident takes stacks.
void profile_process_pause(const struct profile_process *profile_process, bool paused);

// Merges the profile so far into `part`.
void profile_process_collect(const struct profile_process *profile_process, struct report *part,
                             nanos deadline);
