// Communicators, files and windows: their identities, and their ranks as ranks of the world.
//
// All members create a group by the same call, counted in the same parent, so each can work out
// the same id without asking the others.
#pragma once

#include "signal-handler/recorder/mpi/abi.h"

#pragma GCC visibility push(hidden)

// What the agent need not see of a struct group, under the same index.
struct membership {
    uint64_t key;
    MPI_Group ranks; // for an intercommunicator, the remote ones
    int count, own;
    int untranslated; // `count` if its ranks are those of the world, else 0
    bool is_inter;
    int32_t *translated; // world ranks plus 1, filled as they are needed
};
extern struct membership memberships[GROUP_LIMIT];

void groups_start(void);

// Indices by handle. An empty cell holds 0, the index of the world, which has no cell.
enum { BUCKET_BITS = 8, BUCKET_SIZE = 8 };
extern volatile uint16_t group_buckets[1 << BUCKET_BITS][BUCKET_SIZE];

// The index for a handle, or NO_GROUP. Takes no lock.
RARE uint16_t groups_search(uint64_t key);
static ALWAYS_INLINE uint16_t group_find(uint64_t key) {
    if (key == memberships[0].key)
        return 0;
    uint16_t first = group_buckets[key_place(key, BUCKET_BITS)][0];
    return memberships[first].key == key ? first : groups_search(key);
}

// The same, where the recorder may be off.
static ALWAYS_INLINE uint16_t group_of(uint64_t key) {
    return LIKELY(abi.recording) ? group_find(key) : NO_GROUP;
}

// ANY_RANK for MPI_ANY_SOURCE, and NO_RANK for what is no rank of this job.
RARE int32_t groups_translate(uint16_t group, int rank);
static ALWAYS_INLINE int32_t group_peer(uint16_t group, int rank) {
    if (!LIKELY(group != NO_GROUP))
        return rank == MPI_ANY_SOURCE ? ANY_RANK : NO_RANK;
    const struct membership *members = &memberships[group];
    if (LIKELY((unsigned)rank < (unsigned)members->untranslated))
        return rank;
    if (rank == MPI_ANY_SOURCE)
        return ANY_RANK;
    if (!LIKELY(members->translated && (unsigned)rank < (unsigned)members->count))
        return NO_RANK;
    return members->translated[rank] ? members->translated[rank] - 1
                                     : groups_translate(group, rank);
}

// These add what the parent's collective `made_by` has made. A copy has the ranks of `parent`.
void groups_add_copy(const struct operation *made_by, MPI_Comm parent, uint64_t key,
                     const char *name);
void groups_add_part(const struct operation *made_by, MPI_Comm made);

// Adds a communicator that was made without a collective of one parent.
void groups_add_apart(MPI_Comm made, int tag);

void groups_name(uint16_t group, const char *name);
void groups_remove(uint16_t group);

#pragma GCC visibility pop
