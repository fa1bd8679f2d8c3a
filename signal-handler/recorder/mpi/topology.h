// The neighbours of a rank in a communicator with a topology.
#pragma once

#include "signal-handler/recorder/mpi/comms.h"

#pragma GCC visibility push(hidden)

// In the order of a neighbourhood collective's buffers. A rank may be MPI_PROC_NULL.
struct neighbours {
    int counts[SIDE_COUNT]; // -1 if there are too many, or the communicator has no topology
    int ranks[SIDE_COUNT][AMOUNT_RUN_LIMIT];
};

RARE const struct neighbours *neighbours_find(uint16_t index, MPI_Comm comm);
// NULL if there is no memory for them.
static ALWAYS_INLINE const struct neighbours *neighbours_of(uint16_t index, MPI_Comm comm) {
    return memberships[index].neighbours ? memberships[index].neighbours
                                         : neighbours_find(index, comm);
}

#pragma GCC visibility pop
