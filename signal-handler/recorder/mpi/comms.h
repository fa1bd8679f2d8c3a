// Communicators, files and windows: their identities, and their ranks as ranks of the world.
//
// All members create a communicator by the same call, counted in the same parent, so each can work
// out the same id without asking the others.
#pragma once

#include "signal-handler/recorder/mpi/abi.h"

#pragma GCC visibility push(hidden)

// What the agent need not see of a struct comm_info, under the same index.
struct membership {
    uint64_t key;
    MPI_Group ranks; // for an intercommunicator, the remote ones
    int count, own;
    int untranslated; // `count` if its ranks are those of the world, else 0
    bool is_inter;
    int32_t *translated; // world ranks plus 1, filled as they are needed
};
extern struct membership memberships[COMM_LIMIT];

void comms_start(void);

// Indices by handle. An empty cell holds 0, the index of the world, which has no cell.
enum { BUCKET_BITS = 8, BUCKET_SIZE = 8 };
extern volatile uint16_t comm_buckets[1 << BUCKET_BITS][BUCKET_SIZE];

// The index for a handle, or NO_COMM. Takes no lock.
RARE uint16_t comms_search(uint64_t key);
static ALWAYS_INLINE uint16_t comm_find(uint64_t key) {
    if (key == memberships[0].key)
        return 0;
    uint16_t first = comm_buckets[key_place(key, BUCKET_BITS)][0];
    return memberships[first].key == key ? first : comms_search(key);
}

// The same, where the recorder may be off.
static ALWAYS_INLINE uint16_t comm_of(uint64_t key) {
    return LIKELY(abi.recording) ? comm_find(key) : NO_COMM;
}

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

void comms_name(uint16_t comm, const char *name);
void comms_remove(uint16_t comm);

#pragma GCC visibility pop
