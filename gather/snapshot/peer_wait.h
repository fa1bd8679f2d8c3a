// A script's thread that waits for other ranks outside MPI, as in a collective of PyTorch's. What
// the rank's other threads do meanwhile says nothing about that wait.
#pragma once

#include "gather/inspect/rank_capture.h"

// The rank's lead thread if it is such a one in the last capture, or NULL.
const struct captured_thread *peer_wait_thread(struct rank_capture *rank);

// The thread's CPU time if it sleeps until it is woken, and else 0. If this grows, one wait has
// ended and the next has begun. A thread that polls uses CPU time all along.
nanos peer_wait_cpu(const struct captured_thread *thread);
