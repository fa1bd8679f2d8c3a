// The profiles of this host: one of the whole run, or one for each atp-dump that asks. Starts and
// stops them as the policy says, and gives up on a profiler that keeps dying.
#pragma once

#include "gather/host/profile_process.h"
#include "gather/policy/policy.h"

// Starts as {0}, but for `counters` and `is_traced`.
struct profiling {
    ARRAY(struct kept_profile {
        struct profile_process process;
        uint64_t nonce;      // of the requests that it answers, if it is timed
        uint64_t ranks_hash; // tells whether ranks have joined since it started
        nanos expires;
    })
    profiles;             // oldest first
    const char *counters; // for the whole run; may be NULL
    bool is_traced;
    struct tracer_turn *turn;
    unsigned failures;
};

// `request` may be NULL unless the action is about a timed profile.
void profiling_act(struct profiling *profiling, const struct local_ranks *ranks,
                   enum profiler_action action, const struct request *request);
// A child has ended with this status from wait(). It need not be a profiler.
void profiling_note_exit(struct profiling *profiling, const struct local_ranks *ranks, pid_t child,
                         int status);

// The profile that answers the request, or NULL. It holds until the next action.
const struct profile_process *profiling_find(const struct profiling *profiling,
                                             const struct request *request);
bool profiling_is_broken(const struct profiling *profiling);
