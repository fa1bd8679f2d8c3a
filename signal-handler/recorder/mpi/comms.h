// Communicators, files and windows: their identities, and their ranks as ranks of the world.
//
// All members create a communicator by the same call, counted in the same parent, so each can work
// out the same id without asking the others.
#pragma once

#include "signal-handler/recorder/comm_table.h"
#include "signal-handler/recorder/mpi/abi.h"

#pragma GCC visibility push(hidden)

// Adds MPI_COMM_WORLD and MPI_COMM_SELF.
void comms_start(void);

// ANY_RANK for MPI_ANY_SOURCE, and NO_RANK for what is no rank of this job.
RARE int32_t comms_translate(uint16_t comm, int rank);
static ALWAYS_INLINE int32_t comm_peer(uint16_t comm, int rank) {
    if (!LIKELY(comm != NO_COMM))
        return rank == MPI_ANY_SOURCE ? ANY_RANK : NO_RANK;
    const struct membership *members = &memberships[comm];
    if (LIKELY((unsigned)rank < (unsigned)members->untranslated))
        return rank;
    if (rank == MPI_ANY_SOURCE)
        return ANY_RANK;
    if (!LIKELY(members->translated && (unsigned)rank < (unsigned)members->count))
        return NO_RANK;
    return members->translated[rank] ? members->translated[rank] - 1 : comms_translate(comm, rank);
}

// These add what the parent's collective `made_by` has made. A copy has the ranks of `parent`.
void comms_add_copy(const struct operation *made_by, MPI_Comm parent, uint64_t key,
                    const char *name);
void comms_add_part(const struct operation *made_by, MPI_Comm made);

// Adds a communicator that was made without a collective of one parent.
void comms_add_apart(MPI_Comm made, int tag);

// Counts a collective in its communicator, which it returns.
static ALWAYS_INLINE uint16_t collective_begin(struct operation *now, uint64_t key, int root) {
    uint16_t index = comm_of(key);
    now->kind = OPERATION_COLLECTIVE;
    if (index == NO_COMM)
        return NO_COMM;
    // The two sides of an intercommunicator name the root differently.
    int32_t peer = root >= 0 && !memberships[index].is_inter ? comm_peer(index, root) : NO_RANK;
    struct comm_info *comm = &recorder.shm->comms[index];
    uint64_t number = comm->collectives + 1;
    comm->history[number % HISTORY_SIZE] = (struct past_collective){now->site, peer, now->call};
    now->comm = index;
    now->peer = peer;
    now->number = number;
    atomic_signal_fence(memory_order_release);
    comm->collectives = number;
    return index;
}

#pragma GCC visibility pop
