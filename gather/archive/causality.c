#include "gather/archive/causality.h"

#include "gather/archive/calls.h"
#include "gather/archive/clocks.h"

// While a thread's times are moved, they pass slower by one part in this.
enum { FADING = 100 };

struct thread_progress {
    uint32_t done;   // events
    bool is_running; // it is on the stack
    nanos converted; // the last of them, before it was moved
    nanos moved_by;
};

// How far the members' beginnings have been looked at.
struct gathering {
    struct event_ref next;
    nanos latest;
};

struct replay {
    struct job_trace *trace;
    struct thread_progress *threads;
    struct gathering *gatherings;
    struct event_ref *stack; // the events that are needed, each for the one before
    size_t depth;
};

// Whether a cause has its final time, and then `*earliest` is kept above that. Otherwise its thread
// is to run first. If that one already waits for this one, the events cannot be true.
enum cause_state { CAUSE_DONE, CAUSE_PENDING, CAUSE_CIRCULAR };
static enum cause_state await(struct replay *replay, struct event_ref cause, nanos *earliest) {
    struct thread_progress *thread = &replay->threads[cause.location];
    if (cause.index < thread->done) {
        *earliest = MAX(*earliest, trace_event(replay->trace, cause)->time);
        return CAUSE_DONE;
    }
    if (thread->is_running)
        return CAUSE_CIRCULAR;
    thread->is_running = true;
    replay->stack[replay->depth++] = cause;
    return CAUSE_PENDING;
}

// Returns false if another thread has to run first.
static bool find_earliest(struct replay *replay, struct event *event, nanos *earliest) {
    struct job_trace *trace = replay->trace;
    if (event_is_receive(event)) {
        enum cause_state state = await(replay, event->partner, earliest);
        if (state == CAUSE_CIRCULAR) {
            event->kind = EVENT_OMITTED;
            trace->omitted_messages++;
        }
        return state != CAUSE_PENDING;
    }
    if (!event_ends_collective(event))
        return true;
    if (!collective_awaits_all(trace, event))
        return !collective_awaits_anchor(trace, event) ||
               await(replay, trace->collectives.items[event->subject].anchor, earliest) !=
                   CAUSE_PENDING;
    struct gathering *gathering = &replay->gatherings[event->subject];
    for (; gathering->next.location != NONE;
         gathering->next = trace_event(trace, gathering->next)->partner)
        if (await(replay, gathering->next, &gathering->latest) == CAUSE_PENDING)
            return false;
    *earliest = gathering->latest;
    return true;
}

static void run_to(struct replay *replay, struct event_ref goal) {
    const struct job_trace *trace = replay->trace;
    const struct traced_host *host = &trace->hosts.items[trace_host_of(trace, goal.location)];
    struct thread_progress *thread = &replay->threads[goal.location];
    for (; thread->done <= goal.index; thread->done++) {
        struct event *event = trace_event(trace, (struct event_ref){goal.location, thread->done});
        nanos earliest = INT64_MIN;
        if (!find_earliest(replay, event, &earliest))
            return;
        nanos time = clocks_convert(host, event->time);
        if (thread->done) {
            time = MAX(time, thread->converted);
            thread->moved_by = MAX(thread->moved_by - (time - thread->converted) / FADING, 0);
        }
        if (time + thread->moved_by <= earliest)
            thread->moved_by = earliest + 1 - time;
        thread->converted = time;
        event->time = time + thread->moved_by;
    }
    thread->is_running = false;
    replay->depth--;
}

void causality_restore(struct job_trace *trace) {
    size_t count = trace->locations.count;
    AUTO_FREE struct thread_progress *threads = NEW(struct thread_progress, count);
    AUTO_FREE struct gathering *gatherings = NEW(struct gathering, trace->collectives.count);
    AUTO_FREE struct event_ref *stack = NEW(struct event_ref, count);
    struct replay replay = {trace, threads, gatherings, stack};
    for (size_t i = 0; i < trace->collectives.count; i++)
        gatherings[i] = (struct gathering){trace->collectives.items[i].first, INT64_MIN};
    for (uint32_t at = 0; at < count; at++) {
        uint32_t events = trace->locations.items[at].events.count;
        if (events)
            await(&replay, (struct event_ref){at, events - 1}, &(nanos){0});
        while (replay.depth)
            run_to(&replay, stack[replay.depth - 1]);
    }
}
