// An agent's profile. It is taken in a process of its own, so that the agent stays free to serve
// a crash, and is handed to an incident's worker through shared memory.
#pragma once

#include "gather/host/local_ranks.h"
#include "tree-merge/model/report.h"

// Starts as {0}.
struct profiling {
    pid_t pid;        // 0 if no profile is being taken or kept
    uint64_t members; // a hash of the ranks that it covers
    nanos duration;   // 0 for the whole run
    struct profiling_desk *desk;
};

// Starts afresh, unless a profile of the whole run with these ranks is under way.
void profiling_start(struct profiling *profiling, const struct roster *roster, nanos duration,
                     nanos interval);
void profiling_stop(struct profiling *profiling, const struct roster *roster);

// A thread can have one tracer, so the profile pauses while an incident takes stacks.
void profiling_pause(const struct profiling *profiling, bool paused);

// Merges the profile so far into `part`.
void profiling_collect(const struct profiling *profiling, struct report *part, nanos deadline);
