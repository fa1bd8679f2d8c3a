// Starts and stops the profiler's process as the policy says, and gives up on one that keeps dying.
#pragma once

#include "gather/host/profile_process.h"
#include "gather/policy/policy.h"

// Starts as {0}.
struct profiling {
    struct profile_process process;
    unsigned failures;
};

// `request` may be NULL unless a timed profile is to start.
void profiling_act(struct profiling *profiling, const struct local_ranks *ranks,
                   enum profiler_action action, const struct request *request);
// The process has ended with this status from wait().
void profiling_note_exit(struct profiling *profiling, const struct local_ranks *ranks, int status);

bool profiling_is_broken(const struct profiling *profiling);
