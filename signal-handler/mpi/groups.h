// Communicators, files and windows: their identities, and their ranks as ranks of the world.
//
// All members create a group by the same call, counted in the same parent, so each can work out
// the same id without asking the others.
#pragma once

#include "signal-handler/mpi/abi.h"

#pragma GCC visibility push(hidden)

// What the agent need not see of a struct group, under the same index.
struct membership {
    uint64_t key;
    MPI_Group ranks; // for an intercommunicator, the remote ones
    int count, own;
    bool is_world, is_inter; // is_world: ranks need no translation
    int32_t *translated;     // world ranks plus 1, filled as they are needed
};
extern struct membership memberships[GROUP_LIMIT];

void groups_start(void);

// The index for a handle, or NO_GROUP. Takes no lock.
uint16_t groups_search(uint64_t key);
static inline uint16_t group_of(uint64_t key) {
    return key == memberships[0].key && abi.recording ? 0 : groups_search(key);
}

// ANY_RANK for MPI_ANY_SOURCE, and NO_RANK for what is no rank of this job.
int32_t groups_translate(uint16_t group, int rank);
static inline int32_t group_peer(uint16_t group, int rank) {
    bool plain = group != NO_GROUP && memberships[group].is_world &&
                 (unsigned)rank < (unsigned)memberships[group].count;
    return plain ? rank : groups_translate(group, rank);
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
