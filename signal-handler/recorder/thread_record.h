// Entering and leaving one call. The usual path takes no lock, makes no
// system call and allocates nothing. It is inlined whole, and all else is marked as rare, so that a
// wrapper keeps its arguments in their registers.
#pragma once

#include "signal-handler/recorder/state.h"

#pragma GCC visibility push(hidden)

bool thread_record_start(void);

// Gives the calling thread a thread record. Past MPI_THREAD_LIMIT threads it gets one that nobody
// reads.
RARE struct thread_record *thread_record_claim(void);

// Whether a wrapper is in progress further up the stack. An error handler may have left it by
// longjmp or an exception, and then its return address is soon overwritten. Or it is on the stack
// of another user-level thread. In both cases the new call takes its record.
RARE bool call_is_nested(const struct thread_record *thread, enum mpi_call call, uintptr_t frame);

// Returns NULL for a call that the library or another tool makes inside a recorded one.
static ALWAYS_INLINE struct thread_record *call_find_record(enum mpi_call call, uintptr_t frame) {
    struct thread_record *thread =
        atp_recorder_thread.thread ? atp_recorder_thread.thread : thread_record_claim();
    return thread->frame && call_is_nested(thread, call, frame) ? NULL : thread;
}

// Field by field, which takes fewer stores than a compound literal.
static ALWAYS_INLINE void operation_clear(struct operation *operation, enum mpi_call call,
                                          uintptr_t site) {
    operation->site = site;
    operation->bytes = operation->number = 0;
    operation->peer = NO_RANK;
    operation->tag = 0;
    operation->call = call;
    operation->comm = NO_COMM;
    operation->kind = OPERATION_LOCAL;
    operation->unposted = false;
    operation->state = 0;
}

RARE void call_start_clock(struct thread_record *thread);

// Finds or takes the place of a call site that is not at its first choice of index.
RARE struct site_use *call_site_search(struct thread_record *thread, uint64_t key);

static ALWAYS_INLINE struct site_use *call_site_find(struct thread_record *thread,
                                                     enum mpi_call call, uint64_t site) {
    struct site_use *use = thread->sites + key_hash(site, CALL_SITE_BITS);
    __asm__("" : "+r"(use)); // or the compiler works the address out again for each field
    return use->key == call_key(call, site) ? use : call_site_search(thread, call_key(call, site));
}

static ALWAYS_INLINE bool call_may_poll(enum mpi_call call) {
    return call == CALL_Iprobe || call == CALL_Improbe || call == CALL_Win_test ||
           (call >= CALL_Wait && call <= CALL_Request_get_status);
}

// The site of a poll counts as used only once it has found something.
static ALWAYS_INLINE bool call_is_test(enum mpi_call call) {
    return call_may_poll(call) && call != CALL_Wait && call != CALL_Waitall &&
           call != CALL_Waitany && call != CALL_Waitsome;
}

static ALWAYS_INLINE uintptr_t call_site_of_caller(uintptr_t return_address) {
    return atp_recorder_thread.noted_site ? atp_recorder_thread.noted_site : return_address;
}

// Returns the call's record.
static ALWAYS_INLINE struct operation *call_enter(struct thread_record *thread, enum mpi_call call,
                                                  uintptr_t return_address, uintptr_t site,
                                                  uintptr_t frame) {
    uint64_t completed = thread->completed;
    bool is_timed = recorder.shm->timing.on;
    struct operation *now = &thread->ring[completed % RING_SIZE];
    __asm__("" : "+r"(now));
    if (!call_is_test(call))
        call_site_find(thread, call, site)->last = completed;
    atp_recorder_thread.failed_poll = 0;
    thread->return_address = return_address;
    operation_clear(now, call, site);
    order_stores();
    thread->frame = frame;
    if (is_timed)
        call_start_clock(thread);
    return now;
}

// For a call that is timed, or whose thread record nobody reads.
RARE void call_account(struct thread_record *thread, const struct operation *now, bool failed);

static ALWAYS_INLINE void call_leave(struct thread_record *thread, enum mpi_call call,
                                     struct operation *now, bool failed) {
    if (failed)
        thread->polled = thread->completed + 1;
    else if (call_is_test(call))
        call_site_find(thread, call, now->site)->last = thread->completed;
    if (thread->needs_account)
        call_account(thread, now, failed);
    thread->frame = 0; // first, or an old call would seem to be in progress
    order_stores();
    if (failed)
        thread->failed_polls++;
    else
        thread->completed++;
    atp_recorder_thread.noted_site = 0;
}

#pragma GCC visibility pop
