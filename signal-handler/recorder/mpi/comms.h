// Communicators, files and windows: their identities, and their ranks as ranks of the world.
//
// All members create a communicator by the same call, counted in the same parent, so each can work
// out the same id without asking the others.
#pragma once

#include "signal-handler/recorder/collectives.h"
#include "signal-handler/recorder/mpi/abi.h"

#pragma GCC visibility push(hidden)

// Adds MPI_COMM_WORLD and MPI_COMM_SELF.
void comms_start(void);

// ANY_RANK for MPI_ANY_SOURCE, and NO_RANK for what is no rank of this job.
RARE int32_t comms_translate(uint16_t comm, int rank);
static ALWAYS_INLINE int32_t comm_peer(uint16_t comm, int rank) {
    if (!LIKELY(comm < COMM_LIMIT))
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

// Translates all of a communicator's ranks for the agent, unless that would take long.
RARE void comms_translate_all(uint16_t comm);
static ALWAYS_INLINE void comm_need_ranks(uint16_t comm) {
    if (comm < COMM_LIMIT && memberships[comm].translated && !memberships[comm].all_asked)
        comms_translate_all(comm);
}

// These add what the parent's collective `made_by` has made. A copy has the ranks of `parent`.
void comms_add_copy(const struct operation *made_by, MPI_Comm parent, uint64_t key,
                    const char *name);
void comms_add_part(const struct operation *made_by, MPI_Comm made);

// Adds a communicator that was made without a collective of one parent.
void comms_add_apart(const struct operation *made_by, MPI_Comm made, int tag);

// For a call that is about to free it.
void comms_remove(uint16_t comm);

// Counts a collective in its communicator. Returns the entry for its arguments, or NULL if they are
// not recorded. The two sides of an intercommunicator pass different ones, and so different roots.
static ALWAYS_INLINE struct past_collective *
collective_begin(struct thread_record *thread, struct operation *now, uint64_t key, int root) {
    uint16_t index = comm_of(key);
    now->kind = OPERATION_COLLECTIVE;
    if (index == NO_COMM)
        return NULL;
    bool is_inter = memberships[index].is_inter;
    now->comm = index;
    now->peer = root >= 0 && !is_inter ? comm_peer(index, root) : NO_RANK;
    struct past_collective *entry = collective_count(thread, now);
    return is_inter ? NULL : entry;
}

// For MPI_Intercomm_create, which is `now`: notes whom this rank talks to, if it is a leader.
void comms_note_leader(struct thread_record *thread, const struct operation *now, int leader,
                       MPI_Comm bridge, int remote_leader, int tag);

#pragma GCC visibility pop
