#include "signal-handler/recorder/mpi/requests.h"

enum { WINDOW = 8 }; // keys in a cache line

static uint32_t place_of(uint64_t key, uint32_t probe) {
    return request_home(key & ~AWAITED) ^ probe;
}

uint32_t request_search(uint64_t key) {
    const struct recorder_shm *recorder = abi.recorder;
    for (uint32_t probe = 0; probe < WINDOW; probe++)
        if (recorder->request_keys[place_of(key, probe)] == key)
            return place_of(key, probe);
    return NO_REQUEST;
}

void request_keep(MPI_Request request, const struct operation *operation, bool persistent) {
    uint64_t key = request_key(request);
    if (!abi.recording || request == abi.no_request)
        return;
    uint32_t at = request_search(key); // it may have been freed where we did not see it
    for (uint32_t probe = 0; at == NO_REQUEST && probe < WINDOW; probe++)
        if (request_claim(abi.recorder, place_of(key, probe), key))
            at = place_of(key, probe);
    if (at == NO_REQUEST) {
        if (persistent || operation->unposted)
            abi.recorder->inexact = true;
        return;
    }
    struct operation *kept = &abi.recorder->requests[at];
    *kept = *operation;
    kept->state = persistent ? REQUEST_PERSISTENT | REQUEST_IDLE : 0;
}

// Whether it worked is known only from the status, so the receive is tallied again then.
void request_cancel(struct thread_record *thread, MPI_Request request) {
    uint32_t at = request_search(request_key(request));
    if (at == NO_REQUEST) { // another thread may be waiting for it, and has asked for no status
        if (request_search(request_key(request) | AWAITED) != NO_REQUEST)
            abi.recorder->inexact = true;
        return;
    }
    struct operation *operation = &abi.recorder->requests[at];
    operation->state |= REQUEST_CANCELLED;
    if (operation->kind == OPERATION_SEND)
        abi.recorder->inexact = true;
    else if (!operation->unposted && !(operation->state & REQUEST_IDLE))
        message_post(thread, operation, -1);
}

void request_forget(MPI_Request request) {
    uint32_t at = request_search(request_key(request));
    if (at != NO_REQUEST)
        abi.recorder->request_keys[at] = 0;
}
