// Recording one call: entering and leaving it, its messages and its collectives. The usual path
// takes no lock, makes no system call and allocates nothing.
#pragma once

#include "common/clock.h"
#include "signal-handler/mpi/abi.h"

#pragma GCC visibility push(hidden)

#define ALWAYS_INLINE inline __attribute__((always_inline))

bool calls_start(void);

// Gives the calling thread a lane. Past LANE_LIMIT threads it gets one that nobody reads.
struct lane *calls_take_lane(void) __attribute__((cold));

static inline struct operation *lane_newest(struct lane *lane) {
    return &lane->ring[lane->newest % RING_SIZE];
}

// Only the owner writes these, so no atomic addition is needed.
static inline void count_up(_Atomic uint64_t *counter, uint64_t amount) {
    uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

// Whether a wrapper is in progress further up the stack. An error handler may have left it by
// longjmp or an exception, and then its return address is soon overwritten.
bool call_is_nested(enum mpi_call call) __attribute__((cold));

// Returns NULL for a call that MPI or another tool makes inside a recorded one.
static ALWAYS_INLINE struct lane *call_enter(enum mpi_call call, uintptr_t site, uintptr_t frame) {
    struct recorder_thread *thread = &atp_recorder_thread;
    if (frame < thread->frame && call_is_nested(call))
        return NULL;
    thread->return_address = site;
    struct lane *lane = thread->lane ? thread->lane : calls_take_lane();
    bool timed = atomic_load_explicit(&abi.records->timing.on, memory_order_relaxed);
    site = thread->fortran_site ? thread->fortran_site : site;
    uint32_t newest = lane->newest;
    if (!lane_newest(lane)->failed) // a polling loop must not fill the ring
        lane->newest = ++newest;
    thread->frame = frame;
    lane->ring[newest % RING_SIZE] =
        (struct operation){.site = site, .peer = NO_RANK, .call = call, .group = NO_GROUP};
    atomic_store_explicit(&lane->inside, true, memory_order_release);
    if (__builtin_expect(timed, false))
        lane->entered = clock_now();
    return lane;
}

void call_leave(struct lane *lane);

// Describes a message in `operation`.
void message_describe(struct operation *operation, enum operation_kind kind, uint64_t bytes,
                      int rank, int tag, MPI_Comm comm);

// Adds it to its peer's tally, or with -1 takes it out. A receive with a wildcard has to wait
// until it is known what it got, and is marked `unposted`.
void message_post(struct operation *operation, int sign);
void message_post_late(const struct operation *operation, const MPI_Status *status);

// Counts a collective in its group.
void collective_begin(struct operation *operation, uint64_t key, int root);

#pragma GCC visibility pop
