// Entering and leaving one call, and counting collectives. The usual path takes no lock, makes no
// system call and allocates nothing. It is inlined whole, and all else is marked as rare, so that a
// wrapper keeps MPI's arguments in their registers.
#pragma once

#include "signal-handler/recorder/mpi/comms.h"

#pragma GCC visibility push(hidden)

bool calls_start(void);

// Gives the calling thread a lane. Past LANE_LIMIT threads it gets one that nobody reads.
RARE struct lane *calls_take_lane(void);

// Whether a wrapper is in progress further up the stack. An error handler may have left it by
// longjmp or an exception, and then its return address is soon overwritten. Or it is on the stack
// of another user-level thread. In both cases the new call takes its record.
RARE bool call_is_nested(const struct lane *lane, enum mpi_call call, uintptr_t frame);

// Returns NULL for a call that MPI or another tool makes inside a recorded one.
static ALWAYS_INLINE struct lane *call_find_lane(enum mpi_call call, uintptr_t frame) {
    struct lane *lane = atp_recorder_thread.lane ? atp_recorder_thread.lane : calls_take_lane();
    return lane->frame && call_is_nested(lane, call, frame) ? NULL : lane;
}

// Field by field, which takes fewer stores than a compound literal.
static ALWAYS_INLINE void operation_clear(struct operation *operation, enum mpi_call call,
                                          uintptr_t site) {
    operation->site = site;
    operation->bytes = operation->number = 0;
    operation->peer = NO_RANK;
    operation->tag = 0;
    operation->call = call;
    operation->group = NO_GROUP;
    operation->kind = OPERATION_LOCAL;
    operation->unposted = false;
    operation->state = 0;
}

RARE void call_start_clock(struct lane *lane);

// Returns the call's record.
static ALWAYS_INLINE struct operation *call_enter(struct lane *lane, enum mpi_call call,
                                                  uintptr_t site, uintptr_t frame) {
    struct operation *now = &lane->ring[lane->completed % RING_SIZE];
    __asm__("" : "+r"(now)); // or the compiler works the address out again for each field
    lane->return_address = site;
    site = atp_recorder_thread.fortran_site ? atp_recorder_thread.fortran_site : site;
    operation_clear(now, call, site);
    atomic_signal_fence(memory_order_release);
    lane->frame = frame;
    if (abi.records->timing.on)
        call_start_clock(lane);
    return now;
}

// For a call that is timed, or whose lane nobody reads.
RARE void call_account(struct lane *lane, const struct operation *now, bool failed);

static ALWAYS_INLINE void call_leave(struct lane *lane, struct operation *now, bool failed) {
    if (failed)
        lane->polled = lane->completed + 1;
    if (lane->needs_account)
        call_account(lane, now, failed);
    lane->frame = 0; // first, or an old call would seem to be in progress
    if (failed)
        lane->failed_polls++;
    else
        lane->completed++;
    atp_recorder_thread.fortran_site = 0;
}

// Counts a collective in its group, which it returns.
static ALWAYS_INLINE uint16_t collective_begin(struct operation *now, uint64_t key, int root) {
    uint16_t index = group_of(key);
    now->kind = OPERATION_COLLECTIVE;
    if (index == NO_GROUP)
        return NO_GROUP;
    // The two sides of an intercommunicator name the root differently.
    int32_t peer = root >= 0 && !memberships[index].is_inter ? group_peer(index, root) : NO_RANK;
    struct group *group = &abi.records->groups[index];
    uint64_t number = group->collectives + 1;
    group->history[number % HISTORY_SIZE] = (struct past_collective){now->site, peer, now->call};
    now->group = index;
    now->peer = peer;
    now->number = number;
    atomic_signal_fence(memory_order_release);
    group->collectives = number;
    return index;
}

#pragma GCC visibility pop
