#include "gather/inspect/rank_capture.h"

#include "common/proc.h"

// How long a thread may take to stop: it needs a CPU, and the host may be overloaded.
#define STOP_TIME (2 * SECOND)

typedef ARRAY(struct stop_request) stop_list;

static void forget_threads(struct rank_capture *rank) {
    ARRAY_EACH (thread, rank->threads) {
        capture_release(&thread->capture);
        python_stack_release(&thread->python);
    }
    memory_release(&rank->threads.items);
    rank->threads.count = 0;
    descriptor_release(&(int){rank->call_file_plus_1 - 1});
    rank->call_file_plus_1 = 0;
}

void rank_capture_release(struct rank_capture *rank) {
    forget_threads(rank);
    address_space_release(&rank->space);
}

static bool read_mappings(struct rank_capture *rank, const thread_list *threads) {
    struct address_space space;
    if (!address_space_open_any(&space, threads, &rank->denied))
        return false;
    address_space_release(&rank->space);
    rank->space = space;
    python_find_runtime(&rank->space);
    return true;
}

// Leaves only the followed thread in the list. Returns false if there is none.
static bool keep_followed(struct rank_capture *rank) {
    ARRAY_EACH (thread, rank->threads) {
        if (thread->capture.tid != rank->followed)
            continue;
        struct captured_thread *first = rank->threads.items;
        first->capture = (struct capture){.pid = rank->target.pid,
                                          .tid = rank->followed,
                                          .cpu = thread->capture.cpu,
                                          .top = thread->trace.top};
        first->trace.depth = 0;
        first->trace.complete = false;
        ARRAY_EACH (other, rank->threads)
            python_stack_release(&other->python);
        rank->threads.count = 1;
        return true;
    }
    return false;
}

// Returns false if the rank is gone.
static bool list_threads(struct rank_capture *rank) {
    pid_t pid = rank->target.pid;
    struct proc_stat stat;
    if (keep_followed(rank))
        return true;
    if (!proc_stat(pid, &stat) || stat.start != rank->target.start)
        return false;
    thread_list threads = source_threads(live_process(pid));
    bool unchanged = rank->gentle && stat.size && stat.size == rank->mapped_size;
    bool present = unchanged || read_mappings(rank, &threads);
    if (present) {
        rank->mapped_size = stat.size;
        forget_threads(rank);
        ARRAY_EACH (thread, threads)
            ARRAY_ADD(rank->threads)->capture =
                (struct capture){.pid = pid, .tid = thread->tid, .wants_vector = rank->for_values};
    }
    free(threads.items);
    return present;
}

// A thread that is reporting its own failure is unwound from its shared memory.
static bool is_failing(const struct rank_capture *rank, const struct captured_thread *thread) {
    const struct rank_failure *failure = shm_failure(rank->target.shm);
    return failure && failure->fault.tid == thread->capture.tid;
}

static void unwind_thread(struct rank_capture *rank, struct captured_thread *thread,
                          bool may_guess) {
    const struct rank_failure *failure = shm_failure(rank->target.shm);
    if (failure && failure->fault.tid == thread->capture.tid)
        unwind_stack(&rank->space, failure->fault.registers, NULL, false, &thread->trace);
    else if (thread->capture.result != CAPTURE_NOTHING)
        unwind_stack(&rank->space, thread->capture.registers, &thread->capture.stack, may_guess,
                     &thread->trace);
}

// The rank's unwinder gives up sooner than we do on some stacks, and later on others.
static void take_own_trace(struct rank_capture *rank, struct captured_thread *thread) {
    struct trace own;
    bool has_own = shm_failure_trace(rank->target.shm, &own);
    if (has_own && own.complete && own.depth > 2 &&
        address_space_pc(&rank->space, trace_address(&own, own.depth - 1))) {
        thread->trace = own;
        return;
    }
    unwind_thread(rank, thread, false);
    if (has_own && !thread->trace.complete && own.depth > thread->trace.depth) {
        thread->trace = own;
        thread->trace.complete = false;
    }
}

static void stop_all(stop_list *stops) {
    capture_stop(stops->items, stops->count, clock_now() + STOP_TIME);
    memory_release(&stops->items);
    stops->count = 0;
}

static void take_stacks(struct rank_capture *rank) {
    int call_file = rank->call_file_plus_1 - 1;
    ARRAY_EACH (thread, rank->threads)
        if (thread->capture.tid == rank->followed)
            capture_peek_again(&thread->capture, &rank->space, &call_file);
        else
            capture_peek(&thread->capture, &rank->space);
    rank->call_file_plus_1 = call_file + 1;
}

static bool may_stop(const struct rank_capture *rank, const struct capture *capture) {
    return capture->may_stop && (!rank->gentle || capture->state == 'R');
}

// A failing thread stands still in its handler.
static void keep_python_stack(struct rank_capture *rank, struct captured_thread *thread) {
    struct capture *capture = &thread->capture;
    if (is_failing(rank, thread))
        python_take_stack(&rank->space, capture->tid, true, &capture->python);
    if (thread->trace.depth) {
        thread->python = capture->python;
        capture->python = (struct python_stack){0};
    }
}

static void finish_rank(struct rank_capture *rank) {
    rank->denied = false;
    ARRAY_EACH (thread, rank->threads) {
        if (is_failing(rank, thread))
            take_own_trace(rank, thread);
        else if (!thread->trace.complete)
            unwind_thread(rank, thread, true);
        keep_python_stack(rank, thread);
        if (thread->capture.tid != rank->followed)
            thread->signature = stack_signature_of(&rank->space, &thread->trace, &thread->python);
        rank->denied |= thread->capture.denied && !thread->trace.depth;
        if (!rank->for_values)
            capture_release(&thread->capture);
    }
}

void rank_capture_take(struct rank_capture *ranks, size_t count) {
    ARRAY(struct rank_capture *) present = {0};
    stop_list stops = {0};
    for (size_t i = 0; i < count; i++)
        if (list_threads(&ranks[i]))
            *ARRAY_ADD(present) = &ranks[i];
        else if (ranks[i].gentle) // a profile must not count the last capture again
            forget_threads(&ranks[i]);
    ARRAY_EACH (rank, present) {
        take_stacks(*rank);
        ARRAY_EACH (thread, (*rank)->threads)
            if (!thread->capture.result && may_stop(*rank, &thread->capture) &&
                !is_failing(*rank, thread))
                *ARRAY_ADD(stops) = (struct stop_request){&thread->capture, &(*rank)->space};
    }
    stop_all(&stops);

    // A blocked thread is stopped after all if its stack needs more registers, as at -O0.
    ARRAY_EACH (rank, present)
        ARRAY_EACH (thread, (*rank)->threads) {
            struct capture *capture = &thread->capture;
            if (is_failing(*rank, thread))
                continue;
            unwind_thread(*rank, thread, false);
            if (thread->trace.complete || capture->result != CAPTURE_PEEKED ||
                !may_stop(*rank, capture))
                continue;
            capture_peek(capture, &(*rank)->space);
            if (capture->may_stop)
                *ARRAY_ADD(stops) = (struct stop_request){capture, &(*rank)->space};
        }
    stop_all(&stops);
    ARRAY_EACH (rank, present)
        finish_rank(*rank);
    free(present.items);
}
