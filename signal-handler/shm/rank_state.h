// The life cycle of a rank, and what it can tell its agent on the way.
#pragma once

#include "common/clock.h"

// The library that ranks communicate through marks the steps. For MPI they are the start and the
// end of MPI_Init and of MPI_Finalize.
enum phase { PHASE_LOADED, PHASE_STARTING, PHASE_RUNNING, PHASE_ENDING, PHASE_ENDED };

// After raising one of these, the rank may wait for the agent's answer.
enum rank_event_kind {
    EVENT_SIGTERM,     // or SIGINT
    EVENT_DUMP,        // atp_dump()
    EVENT_PROFILE_END, // a profiled rank has ended or, if it never started MPI, is exiting
    EVENT_COUNT
};

// For this long after SIGTERM, whatever ends a rank is taken for that signal's doing.
#define WINDING_DOWN (60 * SECOND)
