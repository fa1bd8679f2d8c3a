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

// Returns the call's record.
static ALWAYS_INLINE struct operation *call_enter(struct thread_record *thread, enum mpi_call call,
                                                  uintptr_t site, uintptr_t frame) {
    struct operation *now = &thread->ring[thread->completed % RING_SIZE];
    __asm__("" : "+r"(now)); // or the compiler works the address out again for each field
    thread->return_address = site;
    site = atp_recorder_thread.fortran_site ? atp_recorder_thread.fortran_site : site;
    operation_clear(now, call, site);
    atomic_signal_fence(memory_order_release);
    thread->frame = frame;
    if (recorder.shm->timing.on)
        call_start_clock(thread);
    return now;
}

// For a call that is timed, or whose thread record nobody reads.
RARE void call_account(struct thread_record *thread, const struct operation *now, bool failed);

// Finds or takes the place of a call site that is not at its first choice of index.
RARE struct site_use *call_site_search(struct thread_record *thread, uint64_t key);

static ALWAYS_INLINE void call_note_site(struct thread_record *thread,
                                         const struct operation *now) {
    uint64_t key = call_key(now->call, now->site);
    struct site_use *use = &thread->sites[key_hash(now->site, CALL_SITE_BITS)];
    if (use->key != key)
        use = call_site_search(thread, key);
    use->last = thread->completed;
}

static ALWAYS_INLINE void call_leave(struct thread_record *thread, struct operation *now,
                                     bool failed) {
    if (failed)
        thread->polled = thread->completed + 1;
    else
        call_note_site(thread, now);
    if (thread->needs_account)
        call_account(thread, now, failed);
    thread->frame = 0; // first, or an old call would seem to be in progress
    if (failed)
        thread->failed_polls++;
    else
        thread->completed++;
    atp_recorder_thread.fortran_site = 0;
}

#pragma GCC visibility pop
