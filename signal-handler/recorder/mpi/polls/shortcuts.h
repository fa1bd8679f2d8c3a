// The code of polls.h. A file that includes this defines THREADED, and BIND as the function's name.
#include "signal-handler/recorder/mpi/polls/polls.h"

#include <string.h>

#include "signal-handler/recorder/mpi/completion.h"
#include "signal-handler/recorder/mpi/parameters.h"
#include "signal-handler/shm/frame_names.h"

static ALWAYS_INLINE bool is_repeat(enum mpi_call call, uintptr_t site) {
    return LIKELY(atp_recorder_thread.failed_poll == call_key(call, site)) &&
           LIKELY(!atp_recorder_thread.thread->frame);
}

// Without optimization, the whole wrapper would take the shortcut for its caller. A nested call
// must leave no site behind.
static ALWAYS_INLINE void note_site(uintptr_t site) {
    if (!atp_recorder_thread.thread || !atp_recorder_thread.thread->frame)
        atp_recorder_thread.noted_site = call_site_of_caller(site);
}

// The calls of a job that is being profiled take no shortcut. A profile may begin at any time.
static RARE int check_timing(void) {
    if (recorder.shm->timing.on)
        atp_recorder_thread.failed_poll = 0;
    return MPI_SUCCESS;
}

static ALWAYS_INLINE int leave_with_nothing(struct thread_record *thread) {
    thread->frame = 0;
    return LIKELY((uint8_t)++thread->failed_polls) ? MPI_SUCCESS : check_timing();
}

// A user-level thread may have moved to another thread during the call.
static struct operation *current_operation(struct thread_record *thread) {
    if (thread != atp_recorder_thread.thread)
        recorder.shm->inexact = true;
    atp_recorder_thread.failed_poll = 0;
    return &thread->ring[thread->completed % RING_SIZE];
}

static ALWAYS_INLINE bool probe_repeats(int source, int tag, MPI_Comm comm) {
    return LIKELY(atp_recorder_thread.probed.source == source) &&
           LIKELY(atp_recorder_thread.probed.tag == tag) &&
           LIKELY(atp_recorder_thread.probed.comm == KEY(comm));
}

static __attribute__((noinline)) int finish_probe(struct thread_record *thread, int result) {
    call_leave(thread, CALL_Iprobe, current_operation(thread), false);
    return result;
}

// Among threads a request is marked during the call, so it must still be where it was found.
static ALWAYS_INLINE bool request_repeats(size_t position, MPI_Request request) {
    size_t at = THREADED ? atp_recorder_thread.thread->awaited[position] : NO_REQUEST;
    return LIKELY(atp_recorder_thread.tested[position] == KEY(request)) &&
           (!LIKELY(at < REQUEST_LIMIT) ||
            LIKELY(recorder.shm->request_keys[at] == request_key(request)));
}

static ALWAYS_INLINE bool list_repeats(int count, const MPI_Request *requests) {
    if (!LIKELY(requests) || !LIKELY(count == atp_recorder_thread.tested_count))
        return false;
    for (size_t left = (unsigned)count - 1; !LIKELY(!left); left--)
        if (!LIKELY(request_repeats(left, requests[left])))
            return false;
    return request_repeats(0, requests[0]);
}

// Loops often test their requests one by one.
static ALWAYS_INLINE bool test_repeats(const MPI_Request *request) {
    if (!LIKELY(request))
        return false;
    if (THREADED)
        return request_repeats(0, *request);
    if (!request_repeats(0, *request))
        completion_note_tested(atp_recorder_thread.thread, 0, *request);
    return true;
}

static ALWAYS_INLINE void set_marks(const struct thread_record *thread, size_t count, bool is_on) {
    volatile uint64_t *keys = recorder.shm->request_keys;
    do {
        size_t at = thread->awaited[--count];
        if (LIKELY(at < REQUEST_LIMIT))
            keys[at] = is_on ? keys[at] | AWAITED : keys[at] & ~AWAITED;
    } while (!LIKELY(!count));
}

// What must outlast the call. In memory it costs less than in registers that have to be saved.
struct test {
    struct thread_record *thread;
    int count, *flag, *indices; // the first only among threads
    MPI_Status *statuses, own_statuses[TESTED_LIMIT];
};

static __attribute__((noinline)) int finish_test(const struct test *test, enum mpi_call call,
                                                 int result) {
    struct thread_record *thread = test->thread;
    struct operation *now = current_operation(thread);
    MPI_Request requests[TESTED_LIMIT];
    struct completion completion = {.count = atp_recorder_thread.tested_count,
                                    .requests = requests,
                                    .flag = test->flag,
                                    .done = test->flag,
                                    .statuses = test->statuses,
                                    .is_test = true,
                                    .picks = call == CALL_Testany || call == CALL_Testsome,
                                    .picks_many = call == CALL_Testsome,
                                    .any_active = recorder.threaded};
    completion.indices = completion.picks ? test->indices : NULL;
    for (int i = 0; i < completion.count; i++)
        requests[i] = (MPI_Request)(uintptr_t)atp_recorder_thread.tested[i];
    if (!recorder.threaded)
        completion_await(thread, now, &completion);
    call_leave(thread, call, now, completion_finish(thread, &completion, result));
    return result;
}

// Begins a shortcut, which goes on only if its `condition` holds.
#define SHORTCUT(function, call, condition, ...) \
    static struct { \
        int (*whole)(PARAMETERS(__VA_ARGS__)), (*next)(PARAMETERS(__VA_ARGS__)); \
    } function##_calls; \
    static __attribute__((aligned(64))) int WRAPPER_OF(function)(PARAMETERS(__VA_ARGS__)) { \
        uintptr_t site = (uintptr_t)__builtin_return_address(0); \
        if (!is_repeat(call, site) || !(condition)) { \
            note_site(site); \
            return function##_calls.whole(__VA_ARGS__); \
        } \
        struct thread_record *thread = atp_recorder_thread.thread; \
        thread->return_address = site; \
        thread->frame = (uintptr_t)__builtin_frame_address(0);

#define PROBE(function, call, ...) \
    SHORTCUT(function, call, probe_repeats(source, tag, comm), __VA_ARGS__) \
    int *volatile found = flag; \
    struct thread_record *volatile kept = thread; \
    int result = function##_calls.next(__VA_ARGS__); \
    return LIKELY(result == MPI_SUCCESS && !*found) ? leave_with_nothing(kept) \
                                                    : finish_probe(kept, result); \
    }

#define TEST(function, call, condition, found, list, ...) \
    SHORTCUT(function, call, condition, __VA_ARGS__) \
    struct test test; \
    test.thread = thread; \
    test.flag = found; \
    if (IS_GIVEN(list)) \
        test.indices = list; \
    test.statuses = status = status == MPI_STATUS_IGNORE ? test.own_statuses : status; \
    if (THREADED) \
        set_marks(thread, test.count = (call) == CALL_Test ? 1 : atp_recorder_thread.tested_count, \
                  true); \
    int result = function##_calls.next(__VA_ARGS__); \
    if (!LIKELY(result == MPI_SUCCESS && !*test.flag)) \
        return finish_test(&test, call, result); \
    if (THREADED) \
        set_marks(test.thread, (call) == CALL_Test ? 1 : test.count, false); \
    return leave_with_nothing(test.thread); \
    }

#define LIST list_repeats(total, request)
#define POLLS(X) \
    X(PROBE, Iprobe, source, tag, comm, flag, status) \
    X(TEST, Test, test_repeats(request), flag, NULL, request, flag, status) \
    X(TEST, Testall, LIST, flag, NULL, total, request, flag, status) \
    X(TEST, Testany, LIST, flag, indices, total, request, indices, flag, status) \
    X(TEST, Testsome, LIST, done, indices, total, request, done, indices, status)

#define DEFINE(KIND, name, ...) \
    KIND(MPI_##name, CALL_##name, __VA_ARGS__) KIND(PMPI_##name, CALL_##name, __VA_ARGS__)
POLLS(DEFINE)

#define ROW(function) \
    {#function, WRAPPER_OF(function), &function##_calls.whole, &function##_calls.next},
#define ROWS(KIND, name, ...) ROW(MPI_##name) ROW(PMPI_##name)
static const struct {
    char name[16];
    void *shortcut, *whole, *next;
} rows[] = {POLLS(ROWS)};

void *BIND(const char *name, void *wrapper, void *next) {
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (strcmp(name, rows[i].name) == 0) {
            atomic_store((void *_Atomic *)rows[i].whole, wrapper);
            atomic_store((void *_Atomic *)rows[i].next, next);
            return rows[i].shortcut;
        }
    return wrapper;
}
