// Pending requests, found by their handles.
#pragma once

#include "signal-handler/recorder/mpi/messages.h"
#include "signal-handler/recorder/request_table.h"

#pragma GCC visibility push(hidden)

static ALWAYS_INLINE uint64_t request_key(MPI_Request request) {
    return KEY(request) << 1;
}

// A key's index, or NO_REQUEST.
static ALWAYS_INLINE uint32_t request_find(const struct recorder_shm *shm, uint64_t key) {
    uint32_t home = request_home(key);
    return shm->request_keys[home] == key ? home : request_search(key);
}

static ALWAYS_INLINE bool request_claim(struct recorder_shm *shm, uint32_t at, uint64_t key) {
    if (shm->request_keys[at])
        return false;
    if (recorder.threaded)
        return __sync_bool_compare_and_swap(&shm->request_keys[at], 0, key);
    shm->request_keys[at] = key;
    return true;
}

// Another thread may claim the entry and overwrite it at once.
static ALWAYS_INLINE void request_release(struct recorder_shm *shm, uint32_t at) {
    __atomic_store_n(&shm->request_keys[at], 0, __ATOMIC_RELEASE);
}

// Keeps `operation` as what a new request stands for.
RARE void request_keep(MPI_Request request, const struct operation *operation, bool persistent);
static ALWAYS_INLINE void request_add(MPI_Request request, const struct operation *operation) {
    struct recorder_shm *shm = recorder.shm;
    uint64_t key = request_key(request);
    if (!LIKELY(recorder.recording && request != abi.no_request) ||
        abi_is_already_complete(request))
        return;
    if (operation->peer == ANY_RANK)
        comm_need_ranks(operation->comm);
    if (request_claim(shm, request_home(key), key))
        shm->requests[request_home(key)] = *operation;
    else
        request_keep(request, operation, false);
}

// For MPI_Start. Returns the bytes of the messages.
static ALWAYS_INLINE uint64_t requests_start(struct thread_record *thread, int count,
                                             const MPI_Request *requests) {
    struct recorder_shm *shm = recorder.shm;
    uint64_t bytes = 0;
    for (int i = 0; recorder.recording && requests && i < count; i++) {
        uint32_t at = request_find(shm, request_key(requests[i]));
        if (at == NO_REQUEST)
            continue;
        shm->requests[at].state = REQUEST_PERSISTENT;
        shm->requests[at].number = posting_order(thread, i);
        message_post(thread, &shm->requests[at]);
        bytes += shm->requests[at].bytes;
    }
    return bytes;
}

void request_cancel(struct thread_record *thread, MPI_Request request);
void request_forget(MPI_Request request);

#pragma GCC visibility pop
