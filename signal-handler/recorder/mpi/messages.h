// Describing point-to-point messages, and tallying them by peer.
#pragma once

#include "signal-handler/recorder/mpi/sizes.h"
#include "signal-handler/recorder/thread_record.h"

#pragma GCC visibility push(hidden)

// A rank's place in `peers` and in each lane's tallies, if no other rank was there first.
static ALWAYS_INLINE uint32_t peer_home(uint32_t rank) {
    return (rank + rank / PEER_LIMIT) % PEER_LIMIT;
}

// Finds or takes a place elsewhere. Without one it gives PEER_LIMIT, whose tally nobody reads.
RARE uint32_t peer_search(uint32_t rank);

static ALWAYS_INLINE void message_tally(struct lane *lane, enum operation_kind kind, uint16_t group,
                                        int32_t rank, int32_t tag, int sign) {
    struct records *records = abi.records;
    if (!LIKELY(rank >= 0)) {
        records->inexact = true;
        return;
    }
    uint32_t at = peer_home(rank);
    if (records->peers[at] != (uint32_t)rank + 1)
        at = peer_search(rank);
    uint64_t mark = sign * message_mark(records->groups[group].id, tag);
    *(kind == OPERATION_SEND ? &lane->tallies[at].sent : &lane->tallies[at].posted) += mark;
}

enum message_stage { MESSAGE_PREPARED, MESSAGE_POSTED };

// Describes a message in `operation`, and tallies it if it is posted. A receive with a wildcard has
// to wait until it is known what it got, and is marked `unposted`.
static ALWAYS_INLINE void message_note(struct lane *lane, struct operation *operation,
                                       enum message_stage stage, enum operation_kind kind,
                                       MPI_Count count, MPI_Datatype type, int rank, int tag,
                                       uint16_t group) {
    if (!LIKELY(rank != MPI_PROC_NULL))
        return;
    operation->bytes = size_find(count, type);
    int32_t peer = group_peer(group, rank);
    operation->peer = peer;
    operation->tag = tag == MPI_ANY_TAG ? ANY_TAG : tag;
    operation->group = group;
    operation->kind = kind;
    if (stage == MESSAGE_PREPARED)
        return;
    if (kind == OPERATION_RECEIVE && (rank == MPI_ANY_SOURCE || tag == MPI_ANY_TAG))
        operation->unposted = true;
    else
        message_tally(lane, kind, group, peer, tag, 1);
}

static ALWAYS_INLINE void message_begin(struct lane *lane, struct operation *operation,
                                        enum message_stage stage, enum operation_kind kind,
                                        MPI_Count count, MPI_Datatype type, int rank, int tag,
                                        MPI_Comm comm) {
    if (LIKELY(abi.recording))
        message_note(lane, operation, stage, kind, count, type, rank, tag, group_find(KEY(comm)));
}

// Tallies a message that was described earlier, or with -1 takes it out again.
static ALWAYS_INLINE void message_post(struct lane *lane, struct operation *operation, int sign) {
    if (operation->kind != OPERATION_SEND && operation->kind != OPERATION_RECEIVE)
        return;
    bool wild = operation->peer == ANY_RANK || operation->tag == ANY_TAG;
    operation->unposted = wild || sign < 0;
    if (!wild)
        message_tally(lane, operation->kind, operation->group, operation->peer, operation->tag,
                      sign);
}

// Tallies an unposted receive by what it got, which without a status is not known.
static ALWAYS_INLINE void message_post_late(struct lane *lane, const struct operation *operation,
                                            const MPI_Status *status) {
    if (operation->kind == OPERATION_RECEIVE)
        message_tally(lane, OPERATION_RECEIVE, operation->group,
                      status ? group_peer(operation->group, status->MPI_SOURCE) : NO_RANK,
                      status ? status->MPI_TAG : 0, 1);
}

#pragma GCC visibility pop
