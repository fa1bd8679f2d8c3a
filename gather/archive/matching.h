// Finding the send of each receive. MPI keeps the order of the messages from one rank to another
// that have the same communicator and tag, so they are matched by counting. Once either rank has
// lost events, counts prove nothing, and receives are omitted rather than guessed at.
#pragma once

#include "gather/archive/trace.h"

void matching_run(struct job_trace *trace);
