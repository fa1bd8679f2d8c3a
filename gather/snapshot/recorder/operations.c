// What a rank's threads wait for in MPI, and its other requests.
#include <sys/syscall.h>

#include "gather/snapshot/recorder/reader.h"
#include "gather/waits/closure.h"
#include "gather/waits/library_call.h"
#include "gather/waits/observe.h"

// An operation that has not returned to the program.
struct open_operation {
    struct operation operation;
    uint32_t request;          // its index in the table, or NO_REQUEST for a blocking call's own
    bool is_awaited, is_alone; // by a thread, which waits for nothing else
    struct comm_record manner; // the call that the thread is in, and how it waits there
};
typedef ARRAY(struct open_operation) open_list;

static bool is_listed(const struct recorder_shm *recorder, uint32_t at) {
    return at < REQUEST_LIMIT && recorder->request_keys[at];
}

static bool is_active(const struct recorder_shm *recorder, uint32_t at) {
    return is_listed(recorder, at) && !(recorder->requests[at].state & REQUEST_IDLE);
}

// The name comes first: in a polling loop it holds still.
static bool is_poll(const struct thread_record *thread, const struct operation *newest) {
    return text_among(recorder_call_name(newest->call),
                      "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Win_test MPI_Request_get_status") ||
           (!thread->frame && thread_has_failed(thread));
}

// A thread that sleeps in a signal handler or a callback does not serve the call that it is in.
static bool is_diverted(const struct recorder_reader *reader, const struct thread_record *record) {
    ARRAY_EACH (thread, reader->rank->threads)
        if (thread->capture.tid == record->tid)
            return thread->capture.state == 'S' && thread->signature.in_user_code &&
                   !thread->signature.in_mpi;
    return false;
}

static bool thread_waits(const struct recorder_reader *reader, const struct thread_record *thread,
                         bool polls) {
    return thread->tid && ((thread->frame && !is_diverted(reader, thread)) ||
                           (polls && is_poll(thread, thread_newest(thread))));
}

// A thread that uses MPI but is doing something else may yet release the ones that wait, unless
// it only waits for them.
static bool has_busy_thread(const struct recorder_reader *reader, bool polls) {
    THREADS_EACH(record, reader)
    ARRAY_EACH (thread, reader->rank->threads)
        if (thread->capture.tid == record->tid && !thread_waits(reader, record, polls) &&
            thread->capture.call != SYS_futex && thread->capture.state &&
            thread_wait_kind((struct task){reader->rank, thread}) == OS_WAIT_NONE)
            return true;
    return false;
}

static bool is_recorded_waiter(const struct recorder_reader *reader, pid_t tid, bool polls) {
    THREADS_EACH(record, reader)
    if (record->tid == tid)
        return thread_waits(reader, record, polls);
    return false;
}

// It may have no stack. Or a tail call has left no frame of the OpenMP region or task that it is
// in.
static bool may_run_user_code(struct task task) {
    bool is_of_openmp = false;
    TASK_FRAMES_EACH (level, task)
        is_of_openmp |= frame_is_openmp(task_frame(task, level));
    return task.thread->signature.in_user_code ||
           (task.thread->capture.state && !task.thread->trace.depth) ||
           (is_of_openmp && !task_spins_in_openmp(task) && thread_wait_kind(task) == OS_WAIT_NONE);
}

// Any thread of the user's might yet make the call that the others wait for, unless it needs one of
// those to wake it.
static bool has_free_thread(const struct recorder_reader *reader, bool polls) {
    if (!shared_flag(&reader->recorder->threaded))
        return false;
    AUTO_FREE struct task *others = NEW(struct task, reader->rank->threads.count);
    size_t count = 0;
    ARRAY_EACH (thread, reader->rank->threads)
        if (may_run_user_code((struct task){reader->rank, thread}) &&
            !is_recorded_waiter(reader, thread->capture.tid, polls))
            others[count++] = (struct task){reader->rank, thread};
    return count && !tasks_wait_for_kin(others, count);
}

static void list_requests(const struct recorder_shm *recorder, open_list *open) {
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++)
        if (is_active(recorder, at) && recorder->requests[at].kind != OPERATION_LOCAL)
            *ARRAY_ADD(*open) = (struct open_operation){recorder->requests[at], at};
}

static void add_own(open_list *open, struct operation operation, bool is_alone,
                    const struct comm_record *manner) {
    *ARRAY_ADD(*open) = (struct open_operation){operation, NO_REQUEST, true, is_alone, *manner};
}

// Which requests could end a thread's wait.
typedef bool request_filter(const struct recorder_shm *recorder, const struct thread_record *thread,
                            uint32_t request);

static bool is_in_list(const struct recorder_shm *recorder, const struct thread_record *thread,
                       uint32_t request) {
    return thread_awaits(thread, request);
}

static bool was_tested(const struct recorder_shm *recorder, const struct thread_record *thread,
                       uint32_t request) {
    uint64_t key = recorder->request_keys[request] & ~(uint64_t)AWAITED;
    return recorder->tested[request_home(key)] == test_stamp(thread);
}

static bool is_any(const struct recorder_shm *recorder, const struct thread_record *thread,
                   uint32_t request) {
    return true;
}

// Returns how many the thread waits for.
static size_t mark_awaited(const struct recorder_reader *reader, open_list *open,
                           const struct thread_record *thread, request_filter *filter,
                           const struct comm_record *manner) {
    size_t count = 0;
    ARRAY_EACH (each, *open)
        if (each->request != NO_REQUEST && filter(reader->recorder, thread, each->request)) {
            each->is_awaited = true;
            each->manner = *manner;
            count++;
        }
    return count;
}

static const struct operation unknown_wait = {.comm = NO_COMM};

// A loop may test its requests one by one, so any that it has tested could end it. Some calls that
// poll do not note which those are.
static void list_polled(const struct recorder_reader *reader, const struct thread_record *thread,
                        struct operation now, const struct comm_record *manner, open_list *open) {
    size_t tested = mark_awaited(reader, open, thread, was_tested, manner);
    if (now.kind == OPERATION_RECEIVE)
        add_own(open, now, false, manner);
    else if (!tested && (now.call != CALL_Request_get_status ||
                         !mark_awaited(reader, open, thread, is_any, manner)))
        add_own(open, unknown_wait, false, manner);
}

// `manner` has what is true of all of the rank's threads.
static void list_waits(struct recorder_reader *reader, const struct thread_record *thread,
                       struct comm_record manner, open_list *open) {
    struct operation now = *thread_newest(thread), other_half = thread->send;
    bool polls = is_poll(thread, &now), has_other_half = other_half.kind != OPERATION_LOCAL;
    manner.any =
        manner.among_threads || (polls ? now.call != CALL_Testall : now.kind == OPERATION_WAIT_ANY);
    manner.polls |= polls;
    reader_set_call(reader, &manner, call_key(now.call, now.site));
    if (polls) {
        list_polled(reader, thread, now, &manner, open);
    } else if (now.kind == OPERATION_WAIT_ALL || now.kind == OPERATION_WAIT_ANY) {
        if (reader_shares_request(reader, thread) ||
            !mark_awaited(reader, open, thread, is_in_list, &manner) ||
            shared_flag(&thread->awaits_unknown))
            add_own(open, unknown_wait, false, &manner);
    } else if (!has_other_half || now.kind != OPERATION_LOCAL) {
        add_own(open, now, !has_other_half, &manner);
    }
    if (has_other_half)
        add_own(open, other_half, now.kind == OPERATION_LOCAL, &manner);
}

// Only the library knows whether a request is complete, and what a wildcard has matched.
static void ask_library(const struct recorder_reader *reader, const struct open_operation *open,
                        struct comm_record *record) {
    const struct recorder_shm *recorder = reader->recorder;
    uint64_t handle = recorder->request_keys[open->request] >> 1;
    uint32_t offset = SHARED_VALUE(recorder->status_offset);
    struct library_status status;
    if (!offset || !reader->rank->space.mappings.count ||
        address_space_read(&reader->rank->space, handle + offset, &status, sizeof status) !=
            sizeof status)
        return;
    record->done = status.complete == 1;
    record->incomplete = !record->done;
    if (!record->done || record->kind != RECORD_RECEIVE || !record->unposted)
        return;
    record->was_wildcard = true;
    record->tag = status.tag;
    const struct comm_info *comm = &recorder->comms[open->operation.comm];
    if (record->form == PEER_ANY)
        reader_set_peer(reader, record, reader_world_rank(reader, comm, status.source));
}

static bool has_other_receives(const open_list *open, const struct open_operation *receive) {
    ARRAY_EACH (other, *open)
        if (!other->is_awaited && other->operation.kind == OPERATION_RECEIVE &&
            other->operation.peer == receive->operation.peer)
            return true;
    return false;
}

static void add_operation(struct recorder_reader *reader, const open_list *all,
                          const struct open_operation *open, uint64_t position) {
    bool is_cancelled = open->operation.state & REQUEST_CANCELLED;
    struct comm_record record = is_cancelled ? (struct comm_record){.kind = RECORD_OPAQUE}
                                             : reader_describe(reader, &open->operation);
    bool is_message = record.kind == RECORD_SEND || record.kind == RECORD_RECEIVE;
    record.number = is_message ? position : record.number;
    record.incomplete = open->is_alone;
    if (open->request != NO_REQUEST && record.kind != RECORD_OPAQUE) {
        struct comm_record start;
        reader_set_call(reader, &start, call_key(open->operation.call, open->operation.site));
        record.started.name = start.call;
        record.started.site = start.site;
        ask_library(reader, open, &record);
    }
    if (open->is_awaited && !(record.done && is_message)) {
        record.call = open->manner.call;
        record.site = open->manner.site;
        record.function = open->manner.function;
        record.any = open->manner.any;
        record.polls = open->manner.polls;
        record.among_threads = open->manner.among_threads;
        record.other_receives =
            record.kind == RECORD_RECEIVE && !record.any && has_other_receives(all, open);
    } else if (is_message) {
        record.kind = record.kind == RECORD_SEND ? RECORD_OPEN_SEND : RECORD_OPEN_RECEIVE;
        record.awaited = open->is_awaited;
    } else {
        return;
    }
    reader_add(reader, &record);
}

static void add_unstarted(struct recorder_reader *reader) {
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++) {
        const struct operation *request = &reader->recorder->requests[at];
        if (!is_listed(reader->recorder, at) || !(request->state & REQUEST_UNSTARTED))
            continue;
        struct comm_record record = reader_describe(reader, request);
        if (record.kind != RECORD_SEND && record.kind != RECORD_RECEIVE)
            continue;
        record.kind = record.kind == RECORD_SEND ? RECORD_UNSTARTED_SEND : RECORD_UNSTARTED_RECEIVE;
        reader_set_call(reader, &record, call_key(request->call, request->site));
        reader_add(reader, &record);
    }
}

// A request's number is its place among those of its kind.
static int order_by_posting(const void *left, const void *right) {
    const struct open_operation *a = left, *b = right;
    int order = ORDER(a->operation.kind, b->operation.kind);
    return order ? order : ORDER(a->operation.number, b->operation.number);
}

static bool is_posted_receive(const struct operation *operation) {
    return operation->kind == OPERATION_RECEIVE && !shared_flag(&operation->unposted);
}

bool reader_add_operations(struct recorder_reader *reader, bool polls) {
    uint32_t waiting = 0;
    THREADS_EACH(thread, reader)
    waiting += thread_waits(reader, thread, polls);
    bool waits = waiting && !(reader->threads > 1 && has_busy_thread(reader, polls));
    struct comm_record manner = {.polls = waits && has_free_thread(reader, polls),
                                 .among_threads = waiting > 1};
    open_list open = {0};
    list_requests(reader->recorder, &open);
    THREADS_EACH(thread, reader)
    if (waits && thread_waits(reader, thread, polls))
        list_waits(reader, thread, manner, &open);
    else if (thread->tid && thread->frame && is_posted_receive(thread_newest(thread)))
        *ARRAY_ADD(open) = (struct open_operation){*thread_newest(thread), NO_REQUEST};
    ARRAY_SORT(open, order_by_posting);
    operation_list posted = {0};
    uint64_t position = 0;
    ARRAY_EACH (each, open) {
        bool is_first = each == open.items || each[-1].operation.kind != each->operation.kind;
        position = is_first ? 0 : position + 1;
        add_operation(reader, &open, each, position);
        if (is_posted_receive(&each->operation))
            *ARRAY_ADD(posted) = each->operation;
    }
    add_unstarted(reader);
    reader_add_channels(reader, &posted);
    free(posted.items);
    free(open.items);
    return waits;
}
