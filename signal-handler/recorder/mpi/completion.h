// The Wait and Test families: what a thread waits for, and removing the requests that have
// completed.
#pragma once

#include "common/memory.h"
#include "signal-handler/recorder/mpi/requests.h"

#pragma GCC visibility push(hidden)

// The arguments of such a call; NULL where it has none.
struct completion {
    int count;
    MPI_Request *requests;
    int *flag;    // 0 there means that a test has failed
    int *done;    // how many are in `indices`
    int *indices; // with no `done`, one
    MPI_Status *statuses;
    bool is_test, picks, picks_many; // whether it has `flag`, `indices` and `done`
    bool any_active, deferred;
};

#define IS_GIVEN(argument) _Generic(argument, int * : true, default : false)

// On the wrapper's stack, for short lists.
enum { SHORT_LIST = TESTED_LIMIT };
struct completion_scratch {
    MPI_Request requests[SHORT_LIST];
    MPI_Status statuses[SHORT_LIST];
};

// Looks for a request that is not at its first choice of index, and notes if it is nowhere.
RARE uint32_t completion_search(struct thread_record *thread, uint64_t key);
// Gives up on the requests past AWAITED_LIMIT.
RARE void completion_overflow(struct thread_record *thread, int count, const MPI_Request *requests);
// Room for AWAITED_LIMIT statuses.
RARE MPI_Status *completion_statuses(void);
RARE bool completion_was_cancelled(const MPI_Status *status);

// Returns whether the request will need a status.
static ALWAYS_INLINE bool completion_await_one(struct thread_record *thread,
                                               struct recorder_shm *shm, size_t position,
                                               uint64_t key) {
    size_t at = request_home(key);
    if (shm->request_keys[at] != key && (at = completion_search(thread, key)) == NO_REQUEST)
        return false;
    thread->awaited[position] = at;
    shm->request_keys[at] = key | AWAITED;
    return shm->requests[at].unposted;
}

// Notes what the thread waits for. Returns whether that includes a receive with a wildcard.
static ALWAYS_INLINE bool completion_await(struct thread_record *thread, struct operation *now,
                                           struct completion *completion) {
    struct recorder_shm *shm = recorder.shm;
    size_t count = LIKELY(completion->requests && completion->count > 0) ? completion->count : 0;
    bool needs_status = false;
    thread->awaits_unknown = false;
    if (count > AWAITED_LIMIT) {
        completion_overflow(thread, completion->count, completion->requests);
        completion->any_active = true;
        count = AWAITED_LIMIT;
    }
    for (size_t i = 0; i < count; i++) {
        MPI_Request request = completion->requests[i];
        thread->awaited[i] = NO_REQUEST;
        if (request == abi.no_request)
            continue;
        completion->any_active = true;
        if (LIKELY(recorder.recording) && !abi_is_already_complete(request))
            needs_status |= completion_await_one(thread, shm, i, request_key(request));
    }
    thread->awaited_count = count;
    now->kind = completion->picks ? OPERATION_WAIT_ANY : OPERATION_WAIT_ALL;
    return needs_status;
}

// Before the call. It may replace `statuses`, since a receive with a wildcard needs one even if
// the application does not.
//
// Most tests find nothing, so a test only copies its handles, which MPI may overwrite, and looks
// them up if it succeeds. That is not safe where another thread could be given a freed handle.
static ALWAYS_INLINE void completion_begin(struct thread_record *thread, struct operation *now,
                                           struct completion *completion,
                                           struct completion_scratch *scratch) {
    bool is_short = (unsigned)completion->count <= SHORT_LIST;
    completion->deferred =
        completion->is_test && completion->requests && is_short && !recorder.threaded;
    // Volatile, since a call of memcpy would take longer.
    for (int i = 0; completion->deferred && i < completion->count; i++)
        scratch->requests[i] = ((volatile MPI_Request *)completion->requests)[i];
    bool needs_status =
        completion->deferred ? recorder.recording : completion_await(thread, now, completion);
    if (needs_status && completion->statuses == MPI_STATUSES_IGNORE &&
        completion->count <= AWAITED_LIMIT)
        completion->statuses = is_short ? scratch->statuses : completion_statuses();
}

static ALWAYS_INLINE void completion_retire(struct thread_record *thread, struct recorder_shm *shm,
                                            size_t at, const MPI_Status *statuses,
                                            size_t status_index) {
    struct operation *operation = &shm->requests[at];
    uint8_t state = operation->state;
    if (operation->unposted && !(state & REQUEST_IDLE)) {
        const MPI_Status *status = statuses == MPI_STATUSES_IGNORE ? NULL : &statuses[status_index];
        if (!(state & REQUEST_CANCELLED) || !completion_was_cancelled(status))
            message_post_late(thread, operation, status);
    }
    if (state & REQUEST_PERSISTENT) {
        operation->state = REQUEST_PERSISTENT | REQUEST_IDLE | (state & REQUEST_UNSTARTED);
        shm->request_keys[at] &= ~AWAITED;
    } else {
        request_release(shm, at);
    }
}

// How many requests a call that has succeeded has completed.
static ALWAYS_INLINE int completion_count(const struct completion *completion) {
    if (!completion->any_active || (completion->is_test && !*completion->flag))
        return 0;
    if (completion->picks_many)
        return *completion->done == MPI_UNDEFINED ? 0 : *completion->done;
    return completion->picks ? *completion->indices != MPI_UNDEFINED : completion->count;
}

static ALWAYS_INLINE void completion_settle(struct thread_record *thread,
                                            const struct completion *completion, size_t completed) {
    struct recorder_shm *shm = recorder.shm;
    size_t awaited = MIN(thread->awaited_count, AWAITED_LIMIT);
    for (size_t i = 0; i < (completion->picks ? completed : MIN(completed, awaited)); i++) {
        size_t position = completion->picks ? (size_t)completion->indices[i] : i;
        if (position >= awaited || thread->awaited[position] >= REQUEST_LIMIT)
            continue;
        completion_retire(thread, shm, thread->awaited[position], completion->statuses, i);
        if (completion->picks)
            thread->awaited[position] |= PICKED;
    }
    for (size_t i = 0; (completion->picks || !completed) && i < awaited; i++)
        if (thread->awaited[i] < REQUEST_LIMIT)
            shm->request_keys[thread->awaited[i]] &= ~AWAITED;
}

// That tells the requests which a loop polls from those that are merely open.
static ALWAYS_INLINE void completion_note_tested(const struct thread_record *thread,
                                                 size_t position, MPI_Request request) {
    recorder.shm->tested[request_home(request_key(request))] = test_stamp(thread);
    atp_recorder_thread.tested[position % TESTED_LIMIT] = KEY(request);
}

// Returns whether the call has completed nothing.
static ALWAYS_INLINE bool completion_finish(struct thread_record *thread,
                                            const struct completion *completion, int result) {
    int completed = LIKELY(result == MPI_SUCCESS) ? completion_count(completion) : 0;
    completion_settle(thread, completion, completed);
    if (result != MPI_SUCCESS)
        recorder.shm->inexact = true;
    return result == MPI_SUCCESS && !completed;
}

// After the call. Returns whether it has found nothing.
static ALWAYS_INLINE bool completion_end(struct thread_record *thread, uint64_t key,
                                         struct operation *now, struct completion *completion,
                                         struct completion_scratch *scratch, int result) {
    if (completion->is_test && LIKELY(result == MPI_SUCCESS && !*completion->flag)) {
        for (int i = 0; i < completion->count; i++)
            completion_note_tested(thread, i, completion->requests[i]);
        atp_recorder_thread.tested_count = MIN(completion->count, TESTED_LIMIT);
        atp_recorder_thread.failed_poll = completion->count - 1U < TESTED_LIMIT ? key : 0;
        if (completion->deferred)
            return true;
    }
    if (completion->deferred) {
        completion->requests = scratch->requests;
        completion_await(thread, now, completion);
    }
    return completion_finish(thread, completion, result);
}

#pragma GCC visibility pop
