#include "signal-handler/recorder/mpi/completion.h"

uint32_t completion_search(struct thread_record *thread, uint64_t key) {
    uint32_t at = request_search(key);
    recorder.shm->handles.requests_missed += at == NO_REQUEST;
    if (at == NO_REQUEST) // unless it is in the list twice
        thread->awaits_unknown |= request_search(key | AWAITED) == NO_REQUEST;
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
            recorder.shm->request_keys[at] = 0;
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
