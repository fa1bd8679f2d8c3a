#include "signal-handler/recorder/thread_record.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "signal-handler/recorder/timing.h"

static pthread_key_t record_key;
static __thread struct thread_record spare_record;

// The thread may have been cancelled inside a call.
static void release_record(void *thread) {
    atp_recorder_thread.thread = NULL;
    ((struct thread_record *)thread)->frame = 0;
    ((struct thread_record *)thread)->tid = 0;
}

bool thread_record_start(void) {
    return pthread_key_create(&record_key, release_record) == 0 && thread_record_claim();
}

struct thread_record *thread_record_claim(void) {
    struct recorder_shm *recorder = abi.recorder;
    pid_t tid = (pid_t)syscall(SYS_gettid);
    for (uint32_t i = 0; i < MPI_THREAD_LIMIT; i++) {
        if (!atomic_compare_exchange_strong(&recorder->threads[i].tid, &(pid_t){0}, tid))
            continue;
        for (uint32_t used = recorder->threads_used; used <= i;)
            if (atomic_compare_exchange_strong(&recorder->threads_used, &used, i + 1))
                break;
        pthread_setspecific(record_key, &recorder->threads[i]);
        return atp_recorder_thread.thread = &recorder->threads[i];
    }
    recorder->inexact = true; // its counters go unread too
    spare_record.needs_account = true;
    return atp_recorder_thread.thread = &spare_record;
}

static bool may_poll(enum mpi_call call) {
    return call == CALL_Iprobe || call == CALL_Improbe || call == CALL_Win_test ||
           (call >= CALL_Wait && call <= CALL_Request_get_status);
}

// In case the old return address has survived, such calls still count as progress.
bool call_is_nested(const struct thread_record *thread, enum mpi_call call, uintptr_t frame) {
    if (frame >= thread->frame || ((const uintptr_t *)thread->frame)[1] != thread->return_address) {
        abi.recorder->inexact = true;
        return false;
    }
    if (!may_poll(call))
        abi.recorder->unattributed++;
    return true;
}

void call_start_clock(struct thread_record *thread) {
    thread->needs_account = true;
    thread->entered = clock_now();
}

void call_account(struct thread_record *thread, const struct operation *now, bool failed) {
    bool is_spare = !atomic_load_explicit(&thread->tid, memory_order_relaxed);
    if (thread->entered)
        timing_add(thread, now);
    if (is_spare && !failed)
        abi.recorder->unattributed++;
    thread->needs_account = is_spare;
}
