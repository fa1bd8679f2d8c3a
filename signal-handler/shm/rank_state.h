// The life cycle of a rank, and what it can tell its agent on the way.
#pragma once

#include "common/clock.h"
#include "common/launch.h"

// The library that ranks communicate through marks the steps. For MPI they are the start and the
// end of MPI_Init and of MPI_Finalize.
enum phase { PHASE_LOADED, PHASE_STARTING, PHASE_RUNNING, PHASE_ENDING, PHASE_ENDED };

// Whether a worker's life cycle is still its own, and not MPI's. Under torchrun, MPI is at most a
// library's sideline, with a world of one. Async-signal-safe.
static inline bool phase_is_workers(enum phase phase, enum launcher launcher) {
    return phase == PHASE_LOADED || launcher_traits(launcher)->starts_workers;
}

// After raising one of these, the rank may wait for the agent's answer.
enum rank_event_kind {
    EVENT_SIGTERM,     // or SIGINT
    EVENT_DUMP,        // atp_dump()
    EVENT_PROFILE_END, // a profiled rank has ended or, if it never started MPI, is exiting
    EVENT_COUNT
};

// For this long after SIGTERM, whatever ends a rank is taken for that signal's doing.
#define WINDING_DOWN (60 * SECOND)

// The longest that a rank which SIGTERM is about to end waits for its agent. If the agent will not
// outlive it, that includes the time to find out that another host is silent. Async-signal-safe.
#define LONGEST_SIGTERM_WAIT (10 * SECOND)
static inline nanos sigterm_patience(const struct launch *launch) {
    return launch_kills_agents(launch) ? LONGEST_SIGTERM_WAIT : 2 * SECOND;
}
