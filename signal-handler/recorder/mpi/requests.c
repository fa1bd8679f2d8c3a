#include "signal-handler/recorder/mpi/requests.h"

void request_keep(MPI_Request request, const struct operation *operation, bool persistent) {
    uint64_t key = request_key(request);
    if (!recorder.recording || request == abi.no_request)
        return;
    uint32_t at = request_search(key); // it may have been freed where we did not see it
    for (uint32_t probe = 0; at == NO_REQUEST && probe < PROBE_LIMIT; probe++)
        if (request_claim(recorder.shm, probe_index(key, probe), key))
            at = probe_index(key, probe);
    if (at == NO_REQUEST) {
        recorder.shm->handles.requests_unlisted++;
        if (persistent || operation->unposted)
            recorder.shm->inexact = true;
        return;
    }
    struct operation *kept = &recorder.shm->requests[at];
    *kept = *operation;
    kept->state = persistent ? REQUEST_PERSISTENT | REQUEST_IDLE | REQUEST_UNSTARTED : 0;
    if (operation->peer == ANY_RANK)
        comm_need_ranks(operation->comm);
}

// Whether it worked is known only from the status, so the receive is counted again then.
void request_cancel(struct thread_record *thread, MPI_Request request) {
    uint32_t at = request_search(request_key(request));
    if (at == NO_REQUEST) { // another thread may be waiting for it, and has asked for no status
        if (request_search(request_key(request) | AWAITED) != NO_REQUEST ||
            recorder.shm->handles.requests_unlisted)
            recorder.shm->inexact = true;
        return;
    }
    struct operation *operation = &recorder.shm->requests[at];
    operation->state |= REQUEST_CANCELLED;
    if (operation->kind == OPERATION_SEND)
        recorder.shm->inexact = true;
    if (operation->kind != OPERATION_RECEIVE || operation->unposted ||
        operation->state & REQUEST_IDLE)
        return;
    operation->unposted = true;
    message_count_receive(thread, operation->comm, operation->peer, operation->tag, -1);
}

void request_forget(MPI_Request request) {
    uint32_t at = request_search(request_key(request));
    if (at == NO_REQUEST) {
        recorder.shm->handles.requests_missed++;
        return;
    }
    const struct operation *operation = &recorder.shm->requests[at];
    if (operation->unposted && !(operation->state & REQUEST_IDLE)) // it may yet take a message
        recorder.shm->inexact = true;
    request_release(recorder.shm, at);
}
