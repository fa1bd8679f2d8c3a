#include "gather/inspect/rank_capture.h"

#include "common/proc.h"
#include "gather/inspect/parallel.h"

// How long a thread may take to stop: it needs a CPU, and the host may be overloaded.
#define STOP_TIME (2 * SECOND)

typedef ARRAY(struct stop_request) stop_list;
typedef ARRAY(struct rank_capture *) rank_list;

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

// What /proc lists of a rank.
struct listing {
    struct rank_capture *rank;
    bool is_present;
    uint64_t size;
    thread_list threads;
    struct address_space space; // empty if the mappings need not be read again
};

static void read_listing(void *item) {
    struct listing *listing = item;
    struct rank_capture *rank = listing->rank;
    struct proc_stat stat;
    if (!proc_stat(rank->target.pid, &stat) || stat.start != rank->target.start)
        return;
    listing->size = stat.size;
    listing->threads = source_threads(live_process(rank->target.pid));
    listing->is_present = (rank->gentle && stat.size && stat.size == rank->mapped_size) ||
                          address_space_open_any(&listing->space, &listing->threads, &rank->denied);
}

static void take_listing(struct listing *listing) {
    struct rank_capture *rank = listing->rank;
    if (listing->space.mappings.count) {
        address_space_release(&rank->space);
        rank->space = listing->space;
        python_find_runtime(&rank->space);
    }
    rank->mapped_size = listing->size;
    forget_threads(rank);
    rank->threads.items = NEW(struct captured_thread, listing->threads.count);
    ARRAY_EACH (thread, listing->threads)
        rank->threads.items[rank->threads.count++].capture = (struct capture){
            .pid = rank->target.pid, .tid = thread->tid, .wants_vector = rank->for_values};
}

// Returns the ranks that are still there.
static rank_list list_threads(struct rank_capture *ranks, size_t count) {
    rank_list present = {0};
    AUTO_FREE struct listing *listings = NEW(struct listing, count);
    size_t unfollowed = 0;
    for (struct rank_capture *rank = ranks; rank < ranks + count; rank++)
        if (keep_followed(rank))
            *ARRAY_ADD(present) = rank;
        else
            listings[unfollowed++].rank = rank;
    parallel_each(listings, unfollowed, sizeof *listings, read_listing);
    for (struct listing *listing = listings; listing < listings + unfollowed; listing++) {
        if (listing->is_present) {
            take_listing(listing);
            *ARRAY_ADD(present) = listing->rank;
        } else if (listing->rank->gentle) { // a profile must not count the last capture again
            forget_threads(listing->rank);
        }
        free(listing->threads.items);
    }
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
    rank_list present = list_threads(ranks, count);
    stop_list stops = {0};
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
