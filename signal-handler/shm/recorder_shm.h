// The flight recorder's part of the shared memory. The rank writes it without locks and never waits
// for a reader, so a reader can trust only what stays the same between two samples. Words with one
// writer are volatile rather than atomic, which compiles to half the instructions. Where the
// order of two stores matters, order_stores() lies between them, and the reader acquires.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "ordering.h"
#include "signal-handler/shm/message_sums.h"

enum mpi_call {
    CALL_NONE,
#define CALL(name, ...) CALL_##name,
#define SIZED CALL
#include "signal-handler/recorder/mpi/calls.def"
#undef CALL
#undef SIZED
    CALL_COUNT
};

enum predefined_handle {
#define PREDEFINED(name, ...) PREDEFINED_##name,
#include "signal-handler/recorder/mpi/predefined.def"
#undef PREDEFINED
    PREDEFINED_COUNT
};

// A call and its site in one word, which is never 0.
enum { CALL_BITS = 9 };
_Static_assert(CALL_COUNT <= 1 << CALL_BITS, "a call and its site share a word");

static inline uint64_t call_key(unsigned call, uint64_t site) {
    return site << CALL_BITS | call % (1 << CALL_BITS);
}

// A key's index in a hash table of 2^bits entries.
static inline uint32_t key_hash(uint64_t key, int bits) {
    return (uint32_t)key * 0x9e3779b1U >> (32 - bits);
}

static inline unsigned key_call(uint64_t key) {
    return key % (1 << CALL_BITS);
}

static inline uint64_t key_site(uint64_t key) {
    return key >> CALL_BITS;
}

enum {
    MPI_THREAD_LIMIT = 64, // threads that use MPI at one time
    RING_SIZE = 8,         // recent calls of each
    AWAITED_LIMIT = 480,   // requests of one call
    REQUEST_BITS = 11,
    REQUEST_LIMIT = 1 << REQUEST_BITS, // pending requests
    COMM_LIMIT = 512,                  // communicators, files and windows
    PEER_LIMIT = 512,
    HISTORY_SIZE = 16, // recent collectives of each communicator
    COLLECTIVE_SITE_BITS = 9,
    CALL_SITE_BITS = 7,
    SEND_RING_COUNT = 4, // threads share them
    SEND_RING_SIZE = 256,
    LAST_SEND_BITS = 8,
    AMOUNTS_KEPT = 4, // recent collectives with a count for each peer
    AMOUNT_RUN_LIMIT = 64,
    WINDOW_LOCK_LIMIT = 32,
    MAKER_LIMIT = 32, // call sites that make communicators
    CHECKPOINT_COUNT = 32,
};
enum { NO_RANK = -1, ANY_RANK = -2, ANY_TAG = -1, NO_COMM = UINT16_MAX, NO_REQUEST = UINT16_MAX };

enum operation_kind {
    OPERATION_LOCAL, // waits for no other rank, as far as is known
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE,
    OPERATION_TARGET,   // one-sided
    OPERATION_LEADER,   // the talk between the two leaders of MPI_Intercomm_create
    OPERATION_WAIT_ALL, // for the thread's `awaited` requests
    OPERATION_WAIT_ANY,
};

struct operation {
    uint64_t site; // the return address in the caller
    uint64_t bytes;
    uint64_t number; // of a collective in its communicator, from 1; else the order of posting
    int32_t peer;    // or root, as a rank of MPI_COMM_WORLD
    int32_t tag;
    uint16_t call, comm;
    uint8_t kind;
    bool unposted; // a receive or probe that is not in its peer's counter
    uint8_t state; // of a request
};
enum {
    REQUEST_PERSISTENT = 1,
    REQUEST_IDLE = 2, // not active now
    REQUEST_CANCELLED = 4,
    REQUEST_UNSTARTED = 8, // never active so far
    REQUEST_SHARED = 16,   // two threads have waited for it at once; also set in the second's call
    OPERATION_NULL_BUFFER = 32,
};

// While a thread waits for a request, its key is marked: MPI may free the handle and give it to
// another thread before the first has removed it.
enum { AWAITED = 1 };
// In a thread's `awaited`: MPI_Waitany or one of its kind has completed this request.
enum { PICKED = REQUEST_LIMIT };

// A key's first choice of index. After a collision it lies elsewhere in the same cache line.
static inline uint32_t request_home(uint64_t key) {
    return key_hash(key, REQUEST_BITS);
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
    int32_t matched;          // the sender of the last message that a wildcard took
    struct operation ring[RING_SIZE];
    struct operation send;  // MPI_Sendrecv's other half, or a leader's talk; or OPERATION_LOCAL
    struct operation probe; // the last that found nothing
    uint16_t awaited[AWAITED_LIMIT];
    // When each call site last completed a call, by `completed`. That shows a loop.
    uint64_t forgotten; // the latest such time of a site that has lost its place
    struct site_use {
        uint64_t key, last;
    } sites[1 << CALL_SITE_BITS];
    // Under the indices of `peers`. A rank's counters are the sums over its threads.
    struct msg_counter {
        uint64_t sent, posted;                   // sums of message_increment()
        uint32_t sent_checksum, posted_checksum; // and of message_checksum()
    } counters[PEER_LIMIT + 1];
} __attribute__((aligned(64)));

// How many calls have been in the ring.
static inline uint64_t thread_calls(const struct thread_record *thread) {
    uint64_t completed = __atomic_load_n(&thread->completed, __ATOMIC_ACQUIRE);
    bool is_in_call = __atomic_load_n(&thread->frame, __ATOMIC_ACQUIRE);
    return completed + (is_in_call || thread->polled == completed + 1);
}

// Whether the last call that returned was a poll that found nothing.
static inline bool thread_has_failed(const struct thread_record *thread) {
    return thread->polled == thread->completed + 1;
}

// Stays the same while a thread's polls find nothing.
static inline uint16_t test_stamp(const struct thread_record *thread) {
    return (uint16_t)(thread->completed + 1);
}

static inline const struct operation *thread_newest(const struct thread_record *thread) {
    const struct operation *newest = &thread->ring[(thread_calls(thread) - 1) % RING_SIZE];
    bool repeats_probe = newest->call == thread->probe.call && newest->site == thread->probe.site;
    return thread_has_failed(thread) && repeats_probe ? &thread->probe : newest;
}

// The counters say which messages have not been received. These give their sizes and lines.
struct past_send {
    uint64_t key, bytes, comm_id;
    int32_t peer, tag;
};
struct send_ring {
    volatile uint64_t count;
    struct past_send sends[SEND_RING_SIZE];
};

// What a request of Open MPI's holds once it is complete.
struct library_status {
    int32_t source, tag, error, cancelled;
    uint64_t bytes;
    uint64_t complete; // 1; else 0, or the address of whatever waits for it
};

// Ranks that call collectives together: a communicator, a file or a window.
struct comm_info {
    uint64_t id; // the same on all members; 0 if unused
    uint64_t collectives;
    uint64_t used_at; // by the `completed` of the thread that made the last of them
    uint64_t made_by, parent_id;
    uint64_t concurrent[2]; // two calls that threads were once in together
    // The address of the members' ranks in the world, plus 1, or 0 where that is not known yet. It
    // is in the rank's own memory.
    uint64_t world_ranks;
    uint32_t size;
    bool in_world_order, is_inter, freed;
    char name[41];
    struct past_collective {
        uint64_t key;
        uint64_t datatype, operation; // handles; 0 where it has none that all must agree on
        uint64_t count, bytes;        // for one peer
        uint64_t other_bytes;         // the same in the other direction
        int32_t root;
    } history[HISTORY_SIZE]; // by number, modulo HISTORY_SIZE
};
enum { WORLD_ID = 1 };

// How many of a communicator's collectives came from one call site, and the number of the first.
struct collective_site {
    uint64_t key, first, count;
    uint32_t comm_id; // its low half
    uint16_t comm;
};

// The bytes that one collective gives to each member and takes from each.
enum side { SIDE_GIVEN, SIDE_TAKEN, SIDE_COUNT };
struct peer_amounts {
    uint64_t comm_id, number;
    bool only_neighbours;
    struct amount_list {
        uint32_t count; // above the limit if runs were lost
        struct amount_run {
            int32_t first, last; // ranks of the communicator
            uint64_t bytes;
        } runs[AMOUNT_RUN_LIMIT];
    } sides[SIDE_COUNT];
};

struct window_lock {
    volatile uint64_t key; // 0 if the entry is free
    int32_t target;        // or ANY_RANK for all
    uint16_t comm;
    bool exclusive;
};

// What a program that runs out of communicators or requests has done with them.
struct handle_counts {
    _Atomic uint64_t comms_made, comms_freed;
    struct maker {
        _Atomic uint64_t key, count;
    } makers[MAKER_LIMIT];
    // Requests that found no room in the table, and how often one was looked for there in vain.
    uint64_t requests_unlisted, requests_missed;
};

// The agent writes these: how many calls the first thread had completed at some earlier times.
struct checkpoints {
    uint32_t count;
    struct checkpoint {
        int64_t time;
        uint64_t completed;
    } list[CHECKPOINT_COUNT];
};

// For profiles: totals by call and call site, and the times of some single collectives.
enum { TOTAL_LIMIT = 1024, TOTAL_CLASSES = 8, INSTANCE_LIMIT = 512, PEER_WAIT_LIMIT = 256 };
enum wait_state { WAIT_LATE_SENDER, WAIT_LATE_RECEIVER, WAIT_LAST_RANK, WAIT_STATE_COUNT };

struct timing {
    volatile bool on;
    uint32_t instance_count, rarity; // one collective in 2^rarity is kept
    // These are of the first thread: the time between the calls of its polling loops, and that
    // which it spent in calls but not on a CPU.
    uint64_t spun, off_cpu;
    struct call_total {
        _Atomic uint64_t key, time, bytes, sizes[TOTAL_CLASSES];
        _Atomic uint64_t waited[WAIT_STATE_COUNT];
        uint32_t quickest;                       // see recorder/waiting.c
    } totals[TOTAL_LIMIT], siteless[CALL_COUNT]; // the second take what the first have no room for
    // The part of `waited` that is known to be for one rank.
    struct peer_total {
        _Atomic uint64_t rank_plus_1, time;
    } waited_for[PEER_WAIT_LIMIT];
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
    uint32_t status_offset; // where the library's requests hold a struct library_status, or 0
    uint64_t predefined[PREDEFINED_COUNT];
    struct checkpoints checkpoints;
    struct handle_counts handles;
    struct window_lock window_locks[WINDOW_LOCK_LIMIT];
    struct thread_record threads[MPI_THREAD_LIMIT];
    // These two are claimed by compare-and-swap.
    volatile uint64_t request_keys[REQUEST_LIMIT] __attribute__((aligned(64))); // 0 if free
    volatile uint32_t peers[PEER_LIMIT];                                        // ranks plus 1
    // By request_home(): the test_stamp() of the last test that found the request incomplete.
    uint16_t tested[REQUEST_LIMIT];
    struct send_ring send_rings[SEND_RING_COUNT];
    struct past_send last_sends[1 << LAST_SEND_BITS]; // by peer, communicator and tag
    struct collective_site collective_sites[1 << COLLECTIVE_SITE_BITS];
    volatile uint32_t amounts_used;
    struct peer_amounts amounts[AMOUNTS_KEPT];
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
