// Describing point-to-point messages, and counting them by peer.
#pragma once

#include "signal-handler/recorder/mpi/comms.h"
#include "signal-handler/recorder/mpi/sizes.h"
#include "signal-handler/recorder/thread_record.h"

#pragma GCC visibility push(hidden)

// A rank's index in `peers` and in each thread record's counters, if no other rank was there first.
static ALWAYS_INLINE uint32_t peer_home(uint32_t rank) {
    return (rank + rank / PEER_LIMIT) % PEER_LIMIT;
}

// Finds or takes another index. Without one it gives PEER_LIMIT, whose counter nobody reads.
RARE uint32_t peer_search(uint32_t rank);

static ALWAYS_INLINE void message_count(struct thread_record *thread, enum operation_kind kind,
                                        uint16_t comm, int32_t rank, int32_t tag, int sign) {
    struct recorder_shm *shm = recorder.shm;
    if (!LIKELY(rank >= 0)) {
        shm->inexact = true;
        return;
    }
    uint32_t at = peer_home(rank);
    if (shm->peers[at] != (uint32_t)rank + 1)
        at = peer_search(rank);
    uint64_t increment = sign * message_increment(shm->comms[comm].id, tag);
    *(kind == OPERATION_SEND ? &thread->counters[at].sent : &thread->counters[at].posted) +=
        increment;
}

enum message_stage { MESSAGE_PREPARED, MESSAGE_POSTED };

// Describes a message in `operation`, and counts it if it is posted. A receive with a wildcard
// has to wait until it is known what it got, and is marked `unposted`.
static ALWAYS_INLINE void message_note(struct thread_record *thread, struct operation *operation,
                                       enum message_stage stage, enum operation_kind kind,
                                       MPI_Count count, MPI_Datatype type, int rank, int tag,
                                       uint16_t comm) {
    if (!LIKELY(rank != MPI_PROC_NULL))
        return;
    operation->bytes = size_find(count, type);
    int32_t peer = comm_peer(comm, rank);
    operation->peer = peer;
    operation->tag = tag == MPI_ANY_TAG ? ANY_TAG : tag;
    operation->comm = comm;
    operation->kind = kind;
    if (stage == MESSAGE_PREPARED)
        return;
    if (kind == OPERATION_RECEIVE && (rank == MPI_ANY_SOURCE || tag == MPI_ANY_TAG))
        operation->unposted = true;
    else
        message_count(thread, kind, comm, peer, tag, 1);
}

static ALWAYS_INLINE void message_begin(struct thread_record *thread, struct operation *operation,
                                        enum message_stage stage, enum operation_kind kind,
                                        MPI_Count count, MPI_Datatype type, int rank, int tag,
                                        MPI_Comm comm) {
    if (LIKELY(recorder.recording))
        message_note(thread, operation, stage, kind, count, type, rank, tag, comm_find(KEY(comm)));
}

// Counts a message that was described earlier, or with -1 takes it out again.
static ALWAYS_INLINE void message_post(struct thread_record *thread, struct operation *operation,
                                       int sign) {
    if (operation->kind != OPERATION_SEND && operation->kind != OPERATION_RECEIVE)
        return;
    bool wild = operation->peer == ANY_RANK || operation->tag == ANY_TAG;
    operation->unposted = wild || sign < 0;
    if (!wild)
        message_count(thread, operation->kind, operation->comm, operation->peer, operation->tag,
                      sign);
}

// Counts an unposted receive by what it got, which without a status is not known.
static ALWAYS_INLINE void message_post_late(struct thread_record *thread,
                                            const struct operation *operation,
                                            const MPI_Status *status) {
    if (operation->kind == OPERATION_RECEIVE)
        message_count(thread, OPERATION_RECEIVE, operation->comm,
                      status ? comm_peer(operation->comm, status->MPI_SOURCE) : NO_RANK,
                      status ? status->MPI_TAG : 0, 1);
}

#pragma GCC visibility pop
