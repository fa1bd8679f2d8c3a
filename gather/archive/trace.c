#include "gather/archive/trace.h"

#include "gather/archive/causality.h"
#include "gather/archive/clocks.h"
#include "gather/archive/comms.h"
#include "gather/archive/matching.h"

// A writer that is alive renews its header many times within this.
#define SILENCE (3 * SECOND)

static nanos host_end(const struct traced_host *host) {
    return clocks_convert(host, host->header.now);
}

static void find_silent_hosts(struct job_trace *trace) {
    nanos latest = INT64_MIN;
    ARRAY_EACH (host, trace->hosts)
        if (host->started != NEVER && host->header.answered != WRITER_CLOSED)
            latest = MAX(latest, host_end(host));
    ARRAY_EACH (host, trace->hosts)
        if (host->started != NEVER && host->header.answered != WRITER_CLOSED)
            host->is_late |= host_end(host) + SILENCE < latest;
}

// A call that never returned has ended with its host's file so far.
static void extend_unfinished_calls(struct job_trace *trace) {
    ARRAY_EACH (location, trace->locations) {
        size_t count = location->events.count;
        struct event *events = location->events.items;
        if (!count || events[count - 1].kind != EVENT_LEAVE_UNFINISHED)
            continue;
        if (events[count - 2].kind == EVENT_COLLECTIVE_END)
            events[count - 2].time = trace->end;
        events[count - 1].time = trace->end;
    }
}

static void start_at_zero(struct job_trace *trace) {
    nanos first = NEVER, last = INT64_MIN;
    ARRAY_EACH (location, trace->locations)
        if (location->events.count) {
            first = MIN(first, location->events.items[0].time);
            last = MAX(last, location->events.items[location->events.count - 1].time);
        }
    if (first == NEVER)
        return;
    ARRAY_EACH (location, trace->locations)
        ARRAY_EACH (event, location->events)
            event->time -= first;
    trace->end = last - first;
    ARRAY_EACH (host, trace->hosts)
        if (!trace->wall && host->started != NEVER)
            trace->wall = host->header.wall - (host_end(host) - first);
}

void trace_finish(struct job_trace *trace) {
    comms_finish(trace);
    matching_run(trace);
    clocks_estimate(trace);
    causality_restore(trace);
    find_silent_hosts(trace);
    start_at_zero(trace);
    extend_unfinished_calls(trace);
}

void trace_release(struct job_trace *trace) {
    ARRAY_EACH (location, trace->locations)
        free(location->events.items);
    ARRAY_EACH (comm, trace->comms) {
        free(comm->members.items);
        hash_index_release(&comm->by_rank);
    }
    free(trace->ranks);
    free(trace->hosts.items);
    free(trace->locations.items);
    free(trace->regions.items);
    free(trace->comms.items);
    free(trace->collectives.items);
    hash_index_release(&trace->region_index);
    hash_index_release(&trace->comm_index);
    hash_index_release(&trace->collective_index);
    *trace = (struct job_trace){0};
}
