// The flight recorder's part of the shared memory. The rank writes it without locks and never waits
// for a reader, so a reader can trust only what stays the same between two samples. Words with one
// writer are volatile rather than atomic, which compiles to half the instructions.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum mpi_call {
    CALL_NONE,
#define CALL(name, ...) CALL_##name,
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
#undef CALL
#undef SIZED
    CALL_COUNT
};

enum {
    MPI_THREAD_LIMIT = 64, // threads that use MPI at one time
    RING_SIZE = 8,         // recent calls of each
    AWAITED_LIMIT = 480,   // requests of one call
    REQUEST_BITS = 11,
    REQUEST_LIMIT = 1 << REQUEST_BITS, // pending requests
    COMM_LIMIT = 512,                  // communicators, files and windows
    PEER_LIMIT = 512,
    HISTORY_SIZE = 4, // recent collectives of each communicator
};
enum { NO_RANK = -1, ANY_RANK = -2, ANY_TAG = -1, NO_COMM = UINT16_MAX, NO_REQUEST = UINT16_MAX };

enum operation_kind {
    OPERATION_LOCAL, // waits for no other rank, as far as is known
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE,
    OPERATION_TARGET,   // one-sided
    OPERATION_WAIT_ALL, // for the thread's `awaited` requests
    OPERATION_WAIT_ANY,
};

struct operation {
    uint64_t site; // the return address in the caller
    uint64_t bytes;
    uint64_t number; // of a collective in its communicator, from 1
    int32_t peer;    // or root, as a rank of MPI_COMM_WORLD
    int32_t tag;
    uint16_t call, comm;
    uint8_t kind;
    bool unposted; // a receive or probe that is not in its peer's counter
    uint8_t state; // of a request
};
enum { REQUEST_PERSISTENT = 1, REQUEST_IDLE = 2, REQUEST_CANCELLED = 4 }; // idle: not started

// A counter sums message_increment() over messages. So the difference between what a rank has sent
// and what its peer has posted receives for is 0 if they match. Its low half counts the unmatched,
// and its high half is the difference of their tags.
static inline uint64_t message_increment(uint64_t comm_id, int32_t tag) {
    return ((comm_id >> 8) + (uint32_t)tag) << 32 | 1;
}

// One thread's calls. A call is kept in the ring at the count of those completed before it, so a
// polling loop does not fill the ring. Such a loop rewrites its record and `frame` all the time,
// but never changes `polled` or `probe`.
struct thread_record {
    _Atomic pid_t tid; // 0 if the record is free
    uint32_t awaited_count;
    volatile uintptr_t frame; // of the wrapper in progress, or 0
    uintptr_t return_address; // which lies above that frame while the wrapper runs
    volatile uint64_t completed, failed_polls;
    volatile uint64_t polled; // 1 more than `completed` was when a poll last found nothing
    int64_t entered;          // the clock at the start of that call while calls are timed, else 0
    bool needs_account;       // the call is timed, or the agent does not read this record
    bool awaits_unknown;      // there are requests besides those in `awaited`
    struct operation ring[RING_SIZE];
    struct operation send;  // the other half of MPI_Sendrecv; otherwise OPERATION_LOCAL
    struct operation probe; // the last that found nothing
    uint16_t awaited[AWAITED_LIMIT];
    // Under the indices of `peers`. A rank's counters are the sums over its threads.
    struct msg_counter {
        uint64_t sent, posted;
    } counters[PEER_LIMIT + 1];
} __attribute__((aligned(64)));

// How many calls have been in the ring.
static inline uint64_t thread_calls(const struct thread_record *thread) {
    uint64_t completed = thread->completed;
    return completed + (thread->polled == completed + 1 || thread->frame);
}

// Whether the last call that returned was a poll that found nothing.
static inline bool thread_has_failed(const struct thread_record *thread) {
    return thread->polled == thread->completed + 1;
}

static inline const struct operation *thread_newest(const struct thread_record *thread) {
    const struct operation *newest = &thread->ring[(thread_calls(thread) - 1) % RING_SIZE];
    bool repeats_probe = newest->call == thread->probe.call && newest->site == thread->probe.site;
    return thread_has_failed(thread) && repeats_probe ? &thread->probe : newest;
}

// Ranks that call collectives together: a communicator, a file or a window.
struct comm_info {
    uint64_t id; // the same on all members; 0 if unused
    uint64_t collectives;
    uint32_t size;
    bool freed;
    char name[43];
    struct past_collective {
        uint64_t site;
        int32_t root;
        uint16_t call;
    } history[HISTORY_SIZE]; // by number, modulo HISTORY_SIZE
};
enum { WORLD_ID = 1 };

// For profiles: totals by call and call site, and the times of some single collectives.
enum { TOTAL_LIMIT = 1024, TOTAL_CLASSES = 8, INSTANCE_LIMIT = 512, CALL_BITS = 9 };
_Static_assert(CALL_COUNT <= 1 << CALL_BITS, "a call and its site share a word");

static inline uint64_t call_key(unsigned call, uint64_t site) {
    return site << CALL_BITS | call;
}

static inline unsigned key_call(uint64_t key) {
    return key % (1 << CALL_BITS);
}

static inline uint64_t key_site(uint64_t key) {
    return key >> CALL_BITS;
}

struct timing {
    volatile bool on;
    uint32_t instance_count, rarity; // one collective in 2^rarity is kept
    struct call_total {
        _Atomic uint64_t key, time, bytes, sizes[TOTAL_CLASSES];
    } totals[TOTAL_LIMIT], siteless[CALL_COUNT]; // the second take what the first have no room for
    struct instance {
        uint64_t key, comm, number, time, size;
    } instances[INSTANCE_LIMIT];
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps threads a cache line apart
struct recorder_shm {
    _Atomic uint32_t threads_used, comms_used;
    _Atomic uint64_t unattributed; // progress that no thread record counts
    bool threaded;                 // several threads may be in MPI at once
    bool recording;                // otherwise calls are only counted
    volatile bool inexact;         // some message is in no counter
    struct thread_record threads[MPI_THREAD_LIMIT];
    // These two are claimed by compare-and-swap.
    volatile uint64_t request_keys[REQUEST_LIMIT] __attribute__((aligned(64))); // 0 if free
    volatile uint32_t peers[PEER_LIMIT];                                        // ranks plus 1
    struct comm_info comms[COMM_LIMIT];
    struct operation requests[REQUEST_LIMIT];
    struct timing timing;
};

static inline uint64_t recorder_completed(const struct recorder_shm *recorder) {
    uint64_t sum = recorder->unattributed;
    for (uint32_t i = 0; i < recorder->threads_used && i < MPI_THREAD_LIMIT; i++)
        sum += recorder->threads[i].completed;
    return sum;
}

static inline uint64_t recorder_failed_polls(const struct recorder_shm *recorder) {
    uint64_t sum = 0;
    for (uint32_t i = 0; i < recorder->threads_used && i < MPI_THREAD_LIMIT; i++)
        sum += recorder->threads[i].failed_polls;
    return sum;
}
