// What a thread was doing when it was captured. A team is the threads of OpenMP's runtime.
#pragma once

#include "gather/inspect/rank_capture.h"

enum thread_role {
    THREAD_RESTS,         // it sleeps, or belongs to a library such as MPI
    THREAD_WORKS_ALONE,   // it runs the program's code
    THREAD_WORKS_IN_TEAM, // in a parallel region
    THREAD_IDLES_IN_TEAM, // at a barrier, a lock, or until the next region
};
enum thread_role thread_role_of(struct rank_capture *rank, const struct captured_thread *thread);
