#include "signal-handler/recorder/mpi/completion.h"

static bool is_awaited_by_another(const struct thread_record *thread, uint32_t at) {
    const struct recorder_shm *shm = recorder.shm;
    for (uint32_t i = 0; i < MIN(shm->threads_used, MPI_THREAD_LIMIT); i++) {
        const struct thread_record *other = &shm->threads[i];
        size_t count = other != thread && other->frame ? other->awaited_count : 0;
        for (size_t position = 0; position < MIN(count, AWAITED_LIMIT); position++)
            if (other->awaited[position] == at && !thread_has_failed(other))
                return true;
    }
    return false;
}

// A request that is marked already is in the list twice, or another thread waits for it.
static void note_missing(struct thread_record *thread, uint64_t key) {
    uint32_t marked = request_search(key | AWAITED);
    thread->awaits_unknown |= marked == NO_REQUEST;
    if (marked != NO_REQUEST && is_awaited_by_another(thread, marked)) {
        recorder.shm->requests[marked].state |= REQUEST_SHARED;
        thread->ring[thread->completed % RING_SIZE].state = REQUEST_SHARED;
    }
}

uint32_t completion_search(struct thread_record *thread, uint64_t key) {
    uint32_t at = request_search(key);
    recorder.shm->handles.requests_missed += at == NO_REQUEST;
    if (at == NO_REQUEST)
        note_missing(thread, key);
    return at;
}

void completion_overflow(struct thread_record *thread, int count, const MPI_Request *requests) {
    for (int i = AWAITED_LIMIT; recorder.recording && i < count; i++) {
        if (requests[i] == abi.no_request || abi_is_already_complete(requests[i]))
            continue;
        thread->awaits_unknown = true;
        uint32_t at = request_find(recorder.shm, request_key(requests[i]));
        recorder.shm->handles.requests_missed += at == NO_REQUEST;
        if (at != NO_REQUEST && recorder.shm->requests[at].unposted)
            recorder.shm->inexact = true;
        if (at != NO_REQUEST && !(recorder.shm->requests[at].state & REQUEST_PERSISTENT))
            request_release(recorder.shm, at);
    }
}

MPI_Status *completion_statuses(void) {
    static __thread MPI_Status own[AWAITED_LIMIT];
    return own;
}

bool completion_was_cancelled(const MPI_Status *status) {
    int cancelled = false;
    if (status)
        abi.Test_cancelled(status, &cancelled);
    return cancelled;
}
