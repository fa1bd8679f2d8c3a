#include "signal-handler/mpi/requests.h"

#include "common/lookup.h"
#include "common/memory.h"
#include "signal-handler/mpi/calls.h"

// A handle lies in one cache line of keys. While a thread waits for it, its key is marked: MPI
// may free the handle and give it to another thread before the first has crossed it out.
enum { WINDOW = 8, AWAITED = 1 };

static uint64_t key_of(MPI_Request request) {
    return KEY(request) << 1;
}

static uint64_t load_key(uint32_t at) {
    return atomic_load_explicit(&abi.records->request_keys[at], memory_order_relaxed);
}

static void store_key(uint32_t at, uint64_t key) {
    atomic_store_explicit(&abi.records->request_keys[at], key, memory_order_release);
}

static uint32_t window_of(uint64_t key) {
    return hash_mix(0, key) % (REQUEST_LIMIT / WINDOW) * WINDOW;
}

// Unrolled, and with the table's address read once: atomic loads would have it read each time.
static ALWAYS_INLINE uint16_t find_in_window(uint32_t first, uint64_t key) {
    _Atomic uint64_t *keys = &abi.records->request_keys[first];
#pragma GCC unroll 8
    for (uint32_t i = 0; i < WINDOW; i++)
        if (atomic_load_explicit(&keys[i], memory_order_relaxed) == key)
            return first + i;
    return NO_REQUEST;
}

static ALWAYS_INLINE uint16_t find(MPI_Request request) {
    return find_in_window(window_of(key_of(request)), key_of(request));
}

static uint16_t claim(uint64_t key) {
    uint32_t first = window_of(key);
    uint16_t at = find_in_window(first, key); // MPI has one handle for all that complete at once
    while (at == NO_REQUEST && (at = find_in_window(first, 0)) != NO_REQUEST) {
        if (!abi.threaded)
            store_key(at, key);
        else if (!atomic_compare_exchange_strong(&abi.records->request_keys[at], &(uint64_t){0},
                                                 key))
            at = NO_REQUEST;
    }
    return at;
}

void request_add(MPI_Request request, const struct operation *operation, bool persistent) {
    if (!abi.recording || request == abi.no_request)
        return;
    uint16_t at = claim(key_of(request));
    if (at == NO_REQUEST) {
        if (persistent || operation->unposted)
            abi.records->inexact = true;
        return;
    }
    struct operation *kept = &abi.records->requests[at];
    *kept = *operation;
    kept->persistent = persistent;
    kept->active = !persistent;
}

uint64_t requests_start(int count, const MPI_Request *requests) {
    uint64_t bytes = 0;
    for (int i = 0; abi.recording && requests && i < count; i++) {
        uint16_t at = find(requests[i]);
        if (at == NO_REQUEST)
            continue;
        abi.records->requests[at].active = true;
        message_post(&abi.records->requests[at], 1);
        bytes += abi.records->requests[at].bytes;
    }
    return bytes;
}

// Whether it worked is known only from the status, so the receive is tallied again then.
void request_cancel(MPI_Request request) {
    uint16_t at = abi.recording ? find(request) : NO_REQUEST;
    struct operation *operation = at == NO_REQUEST ? NULL : &abi.records->requests[at];
    if (operation && operation->kind == OPERATION_SEND)
        abi.records->inexact = true;
    else if (operation && !operation->unposted)
        message_post(operation, -1);
}

void request_forget(MPI_Request request) {
    uint16_t at = abi.recording ? find(request) : NO_REQUEST;
    if (at != NO_REQUEST)
        store_key(at, 0);
}

// Returns whether the request will need a status.
static bool await_one(struct lane *lane, int position, MPI_Request request) {
    uint64_t key = key_of(request);
    uint16_t at = find(request);
    if (position < AWAITED_LIMIT)
        lane->awaited[position] = at;
    if (at == NO_REQUEST) {
        lane->awaits_unknown |= find_in_window(window_of(key), key | AWAITED) == NO_REQUEST;
        return false;
    }
    const struct operation *operation = &abi.records->requests[at];
    if (position < AWAITED_LIMIT) {
        store_key(at, key | AWAITED);
        return operation->unposted;
    }
    lane->awaits_unknown = true;
    if (operation->unposted)
        abi.records->inexact = true;
    if (!operation->persistent)
        store_key(at, 0);
    return false;
}

static MPI_Status *await_all(struct lane *lane, struct completion *completion) {
    static __thread MPI_Status own_statuses[AWAITED_LIMIT];
    bool needs_status = false;
    int count = completion->requests ? MAX(completion->count, 0) : 0;
    lane->awaited_count = 0;
    lane->awaits_unknown = false;
    for (int i = 0; i < count; i++) {
        bool present = completion->requests[i] != abi.no_request;
        completion->any_active |= present;
        if (present && abi.recording)
            needs_status |= await_one(lane, i, completion->requests[i]);
        else if (i < AWAITED_LIMIT)
            lane->awaited[i] = NO_REQUEST;
    }
    lane->awaited_count = MIN(count, AWAITED_LIMIT);
    lane_newest(lane)->kind = completion->indices ? OPERATION_WAIT_ANY : OPERATION_WAIT_ALL;
    if (needs_status && completion->statuses == MPI_STATUSES_IGNORE && count <= AWAITED_LIMIT)
        completion->statuses = own_statuses;
    return completion->statuses;
}

static void retire(struct lane *lane, int position, MPI_Status *statuses, int status_index) {
    uint16_t at = (unsigned)position < lane->awaited_count ? lane->awaited[position] : NO_REQUEST;
    if (at == NO_REQUEST)
        return;
    struct operation *operation = &abi.records->requests[at];
    if (operation->unposted && operation->active) {
        MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? NULL : &statuses[status_index];
        int cancelled = false;
        if (status)
            abi.Test_cancelled(status, &cancelled);
        if (!cancelled)
            message_post_late(operation, status);
    }
    operation->active = false;
    lane->awaited[position] = NO_REQUEST;
    store_key(at, operation->persistent ? load_key(at) & ~AWAITED : 0);
}

// How many requests the call has completed.
static int count_completed(const struct completion *completion) {
    if (!completion->any_active || (completion->flag && !*completion->flag))
        return 0;
    if (completion->done)
        return *completion->done == MPI_UNDEFINED ? 0 : *completion->done;
    return completion->indices ? *completion->indices != MPI_UNDEFINED : completion->count;
}

static void complete_all(struct lane *lane, const struct completion *completion, int result) {
    int completed = result == MPI_SUCCESS ? count_completed(completion) : 0;
    lane_newest(lane)->failed = result == MPI_SUCCESS && !completed;
    for (int i = 0; i < completed; i++)
        retire(lane, completion->indices ? completion->indices[i] : i, completion->statuses, i);
    for (uint32_t i = 0; completed < completion->count && i < lane->awaited_count; i++)
        if (lane->awaited[i] != NO_REQUEST)
            store_key(lane->awaited[i], load_key(lane->awaited[i]) & ~AWAITED);
    if (result != MPI_SUCCESS)
        abi.records->inexact = true;
}

// Most tests find nothing, so a test only copies its handles, which MPI may overwrite, and looks
// them up if it succeeds. That is not safe where another thread could be given a freed handle.
enum { TESTED_LIMIT = 16 };
static MPI_Request tested[TESTED_LIMIT];
static MPI_Status tested_statuses[TESTED_LIMIT];

static bool is_short_test(const struct completion *completion) {
    return completion->flag && completion->requests && !abi.threaded &&
           (unsigned)completion->count <= TESTED_LIMIT;
}

ALWAYS_INLINE MPI_Status *requests_await(struct lane *lane, struct completion *completion) {
    if (!is_short_test(completion))
        return await_all(lane, completion);
    for (int i = 0; i < completion->count; i++)
        tested[i] = completion->requests[i];
    if (completion->statuses == MPI_STATUSES_IGNORE && abi.recording)
        completion->statuses = tested_statuses;
    return completion->statuses;
}

static void complete_tested(struct lane *lane, struct completion completion, int result) {
    completion.requests = tested;
    await_all(lane, &completion);
    complete_all(lane, &completion, result);
}

ALWAYS_INLINE void requests_complete(struct lane *lane, const struct completion *completion,
                                     int result) {
    if (!is_short_test(completion))
        complete_all(lane, completion, result);
    else if (result == MPI_SUCCESS && !*completion->flag)
        lane_newest(lane)->failed = true;
    else
        complete_tested(lane, *completion, result);
}
