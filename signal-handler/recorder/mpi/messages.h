// Describing point-to-point messages, and counting them by peer.
#pragma once

#include <string.h>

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

// Returns NULL, and notes that a message is in no counter, unless the peer is a rank of the job.
static ALWAYS_INLINE struct msg_counter *message_counter(struct thread_record *thread,
                                                         uint16_t comm, int32_t rank) {
    struct recorder_shm *shm = recorder.shm;
    if (!LIKELY(rank >= 0 && comm < COMM_LIMIT)) {
        shm->inexact = true;
        return NULL;
    }
    uint32_t at = peer_home(rank);
    return &thread->counters[shm->peers[at] == (uint32_t)rank + 1 ? at : peer_search(rank)];
}

// Known to the compiler where `comm` is.
static ALWAYS_INLINE uint64_t comm_id_of(uint16_t comm) {
    return __builtin_constant_p(comm) && comm == 0 ? WORLD_ID : memberships[comm].id;
}

// With a `sign` of -1 it takes the receive out again.
static ALWAYS_INLINE void message_count_receive(struct thread_record *thread, uint16_t comm,
                                                int32_t rank, int32_t tag, int sign) {
    struct msg_counter *counter = message_counter(thread, comm, rank);
    if (!counter)
        return;
    uint64_t id = comm_id_of(comm);
    counter->posted += sign * message_increment(id, tag);
    counter->posted_checksum += sign * message_checksum(id, tag);
}

// In four words, since the compiler would store the peer and the tag one by one.
static ALWAYS_INLINE void past_send_store(struct past_send *to, struct past_send send) {
    uint64_t envelope = (uint64_t)(uint32_t)send.tag << 32 | (uint32_t)send.peer;
    __asm__("" : "+r"(to), "+r"(envelope));
    to->key = send.key;
    to->bytes = send.bytes;
    to->comm_id = send.comm_id;
    memcpy((char *)to + offsetof(struct past_send, peer), &envelope, sizeof envelope);
}

// The place in `last_sends` goes by the distance to the peer, so that ranks which do the same keep
// the same.
static ALWAYS_INLINE void message_count_send(struct thread_record *thread, uint64_t key,
                                             uint16_t comm, uint64_t bytes, int32_t peer,
                                             int32_t tag) {
    struct msg_counter *counter = message_counter(thread, comm, peer);
    if (!counter)
        return;
    struct past_send send = {key, bytes, comm_id_of(comm), peer, tag};
    uint32_t envelope = tag + (uint32_t)send.comm_id + (uint32_t)(peer - memberships[0].own) * 4099;
    struct past_send *last = &recorder.shm->last_sends[key_hash(envelope, LAST_SEND_BITS)];
    counter->sent += message_increment(send.comm_id, tag);
    counter->sent_checksum += message_checksum(send.comm_id, tag);
    struct send_ring *ring = atp_recorder_thread.sends;
    uint64_t count = ring->count;
    past_send_store(&ring->sends[count % SEND_RING_SIZE], send);
    ring->count = count + 1;
    past_send_store(last, send);
}

// Orders the requests of one thread. One call may start several.
static ALWAYS_INLINE uint64_t posting_order(const struct thread_record *thread, int position) {
    return (thread->completed << REQUEST_BITS) + position;
}

enum message_stage { MESSAGE_PREPARED, MESSAGE_POSTED };

// Describes a message in `operation`, and counts it if it is posted. A receive with a wildcard
// has to wait until it is known what it got, and is marked `unposted`.
static ALWAYS_INLINE void message_note(struct thread_record *thread, uint64_t key,
                                       struct operation *operation, enum message_stage stage,
                                       enum operation_kind kind, MPI_Count count, MPI_Datatype type,
                                       int rank, int tag, uint16_t comm) {
    if (!LIKELY(rank != MPI_PROC_NULL))
        return;
    uint64_t bytes = operation->bytes = size_find(count, type);
    int32_t peer = comm_peer(comm, rank);
    operation->peer = peer;
    operation->tag = tag == MPI_ANY_TAG ? ANY_TAG : tag;
    operation->comm = comm;
    operation->kind = kind;
    operation->number = posting_order(thread, 0);
    if (stage == MESSAGE_PREPARED)
        return;
    if (kind == OPERATION_SEND)
        message_count_send(thread, key, comm, bytes, peer, tag);
    else if (rank == MPI_ANY_SOURCE || tag == MPI_ANY_TAG)
        operation->unposted = true;
    else
        message_count_receive(thread, comm, peer, tag, 1);
}

// Runs `code` with the communicator's index as `comm_index`, if calls are recorded. The world gets
// a copy of its own, from which the compiler drops a third.
#define WITH_COMM_INDEX(comm, code) \
    if (LIKELY(KEY(comm) == memberships[0].key && recorder.recording)) { \
        const uint16_t comm_index = 0; \
        code; \
    } else if (LIKELY(recorder.recording)) { \
        const uint16_t comm_index = comm_find(KEY(comm)); \
        code; \
    }

static ALWAYS_INLINE void message_begin(struct thread_record *thread, uint64_t key,
                                        struct operation *operation, enum message_stage stage,
                                        enum operation_kind kind, MPI_Count count,
                                        MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
    WITH_COMM_INDEX(
        comm, message_note(thread, key, operation, stage, kind, count, type, rank, tag, comm_index))
}

// Counts a message that was described earlier.
static ALWAYS_INLINE void message_post(struct thread_record *thread, struct operation *operation) {
    operation->unposted = operation->peer == ANY_RANK || operation->tag == ANY_TAG;
    if (operation->kind == OPERATION_SEND)
        message_count_send(thread, call_key(operation->call, operation->site), operation->comm,
                           operation->bytes, operation->peer, operation->tag);
    else if (operation->kind == OPERATION_RECEIVE && !operation->unposted)
        message_count_receive(thread, operation->comm, operation->peer, operation->tag, 1);
}

// Counts an unposted receive by what it got, which without a status is not known.
static ALWAYS_INLINE void message_post_late(struct thread_record *thread,
                                            const struct operation *operation,
                                            const MPI_Status *status) {
    if (operation->kind != OPERATION_RECEIVE)
        return;
    int32_t sender = thread->matched =
        status ? comm_peer(operation->comm, status->MPI_SOURCE) : NO_RANK;
    message_count_receive(thread, operation->comm, sender, status ? status->MPI_TAG : 0, 1);
}

#pragma GCC visibility pop
