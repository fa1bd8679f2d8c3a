// Where the job stands, as far as this host knows. That decides what is worth a report: once a job
// is ending, ranks die of one another, and that is no news. Pure.
#pragma once

#include "common/clock.h"
#include "common/trigger.h"

enum job_phase {
    JOB_RUNNING,
    JOB_TERMINATING, // it was sent SIGTERM
    JOB_HELD,        // it has failed or hung, and is kept for a debugger
    JOB_FAILED,      // a rank has failed or ATP has killed it, and the launcher ends the rest
    JOB_OVER,        // the first host has said that its ranks have ended
    JOB_PHASE_COUNT
};
const char *job_phase_name(enum job_phase phase);

// A job that is still there so long after its failure or SIGTERM has survived it.
#define TEARDOWN_TIME (60 * SECOND)
#define HOLD_FOREVER (INT64_MAX / 2)

// Starts as {0}.
struct job_state {
    enum job_phase phase;
    nanos until;  // the end of a phase that has one
    bool is_over; // the first host has said so, perhaps during another phase
};

// Ends a phase whose time is up. Call it before the others.
void job_state_advance(struct job_state *job, nanos now);

void job_state_fail(struct job_state *job, nanos now);
void job_state_hold(struct job_state *job, nanos duration, nanos now);
// These three change nothing in a phase that says more.
void job_state_end_hold(struct job_state *job, nanos now);
void job_state_terminate(struct job_state *job, nanos now);
void job_state_set_over(struct job_state *job);

bool job_state_should_report(const struct job_state *job, enum trigger trigger);
// Whether the launcher is, or is about to be, tearing the job down.
bool job_state_is_ending(const struct job_state *job);
