#include "signal-handler/recorder/thread_record.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/readable.h"
#include "signal-handler/arch/registers.h"
#include "signal-handler/recorder/call_clock.h"
#include "signal-handler/recorder/timing.h"
#include "stack_frames.h"

static pthread_key_t record_key;
static __thread struct thread_record spare_record;

// The thread may have been cancelled inside a call.
static void release_record(void *thread) {
    atp_recorder_thread.failed_poll = 0;
    atp_recorder_thread.thread = NULL;
    ((struct thread_record *)thread)->frame = 0;
    ((struct thread_record *)thread)->tid = 0;
}

bool thread_record_start(void) {
    return pthread_key_create(&record_key, release_record) == 0 && thread_record_claim();
}

struct thread_record *thread_record_claim(void) {
    struct recorder_shm *shm = recorder.shm;
    pid_t tid = (pid_t)syscall(SYS_gettid);
    for (uint32_t i = 0; i < MPI_THREAD_LIMIT; i++) {
        if (!atomic_compare_exchange_strong(&shm->threads[i].tid, &(pid_t){0}, tid))
            continue;
        for (uint32_t used = shm->threads_used; used <= i;)
            if (atomic_compare_exchange_strong(&shm->threads_used, &used, i + 1))
                break;
        atp_recorder_thread.sends = &shm->send_rings[i % SEND_RING_COUNT];
        pthread_setspecific(record_key, &shm->threads[i]);
        return atp_recorder_thread.thread = &shm->threads[i];
    }
    shm->inexact = true; // its counters go unread too
    spare_record.needs_account = true;
    atp_recorder_thread.sends = shm->send_rings;
    return atp_recorder_thread.thread = &spare_record;
}

static bool take_stale_record(void) {
    recorder.shm->inexact = true;
    return false;
}

// A nested call counts as progress, since a stale return address can make any call look nested.
static ALWAYS_INLINE bool check_outer_frame(const struct thread_record *thread, enum mpi_call call,
                                            uintptr_t outer) {
    if (code_address(*frame_return_address(outer)) != thread->return_address)
        return take_stale_record();
    if (!call_may_poll(call))
        recorder.shm->unattributed++;
    return true;
}

// The recorded frame is in the shared memory, so unless it is close by it may be garbage.
static RARE bool check_distant_frame(const struct thread_record *thread, enum mpi_call call,
                                     uintptr_t frame, uintptr_t outer) {
    bool is_plausible =
        outer > frame && address_is_readable((uintptr_t)frame_return_address(outer));
    return is_plausible ? check_outer_frame(thread, call, outer) : take_stale_record();
}

bool call_is_nested(const struct thread_record *thread, enum mpi_call call, uintptr_t frame) {
    enum { CLOSE_BY = 64 << 10 };
    uintptr_t outer = thread->frame;
    return outer - frame - 1 < CLOSE_BY ? check_outer_frame(thread, call, outer)
                                        : check_distant_frame(thread, call, frame, outer);
}

struct site_use *call_site_search(struct thread_record *thread, uint64_t key) {
    enum { PROBES = 4 };
    uint32_t home = key_hash(key_site(key), CALL_SITE_BITS);
    struct site_use *oldest = &thread->sites[home];
    for (uint32_t probe = 1; probe < PROBES; probe++) {
        struct site_use *use = &thread->sites[home ^ probe];
        if (use->key == key)
            return use;
        oldest = use->last < oldest->last ? use : oldest;
    }
    thread->forgotten = MAX(thread->forgotten, oldest->last);
    oldest->key = key;
    return oldest;
}

void call_start_clock(struct thread_record *thread) {
    thread->needs_account = true;
    thread->entered = call_clock_now();
    timing_enter(thread);
}

void call_account(struct thread_record *thread, const struct operation *now, bool failed) {
    bool is_spare = !atomic_load_explicit(&thread->tid, memory_order_relaxed);
    if (thread->entered) {
        timing_add(thread, now, failed);
        atp_recorder_thread.failed_poll = 0; // a shortcut would not time the next
    }
    if (is_spare && !failed)
        recorder.shm->unattributed++;
    thread->needs_account = is_spare;
}
