#include "gather/archive/calls.h"

#include "gather/snapshot/recorder_mpi.h"
#include "tree-merge/model/intern.h"

const char *traced_call_name(unsigned call) {
    return call == TRACED_FINALIZE ? intern("MPI_Finalize") : recorder_call_name(call);
}

bool call_is_collective(unsigned call) {
#define IS(name, twin, ...) || call == CALL_##name || call == CALL_##twin
    return false COLLECTIVES(IS);
}

static enum flow flow_of(unsigned call) {
#define ROW(name, twin, operation, role, flow) \
    [CALL_##name] = FLOW_##flow, [CALL_##twin] = FLOW_##flow,
    static const uint8_t flows[1 << CALL_BITS] = {COLLECTIVES(ROW)};
    return flows[call];
}

static uint32_t find_collective(struct job_trace *trace, struct collective key) {
    uint64_t hash = hash_mix(hash_mix(hash_mix(0, key.comm), key.number), key.call);
    for (size_t cursor = 0, at; hash_index_next(&trace->collective_index, hash, &cursor, &at);) {
        const struct collective *known = &trace->collectives.items[at];
        if (known->comm == key.comm && known->number == key.number && known->call == key.call &&
            known->root == key.root)
            return at;
    }
    key.flow = flow_of(key.call);
    key.first = key.anchor = NO_EVENT;
    hash_index_add(&trace->collective_index, hash, trace->collectives.count);
    *ARRAY_ADD(trace->collectives) = key;
    return trace->collectives.count - 1;
}

void collective_join(struct job_trace *trace, struct collective key, struct event_ref begin,
                     bool moves_data) {
    struct event *event = trace_event(trace, begin);
    event->subject = find_collective(trace, key);
    struct collective *collective = &trace->collectives.items[event->subject];
    bool is_barrier = key.call == CALL_Barrier || key.call == CALL_Ibarrier;
    if (!moves_data && !is_barrier)
        collective->flow = FLOW_NONE;
    event->partner = collective->first;
    collective->first = begin;
    if (key.root < 0 ? collective->anchor.location == NONE
                     : (uint32_t)key.root == trace->locations.items[begin.location].rank)
        collective->anchor = begin;
}

// A call that never returned has waited for no one.
static enum flow flow_into(const struct job_trace *trace, const struct event *end) {
    if (!event_ends_collective(end) || end[1].kind == EVENT_LEAVE_UNFINISHED)
        return FLOW_NONE;
    const struct collective *collective = &trace->collectives.items[end->subject];
    bool is_known =
        collective->anchor.location != NONE && !trace->comms.items[collective->comm].is_inter;
    return is_known ? collective->flow : FLOW_NONE;
}

bool collective_awaits_anchor(const struct job_trace *trace, const struct event *end) {
    enum flow flow = flow_into(trace, end);
    return flow == FLOW_ALL || flow == FLOW_FROM_ROOT;
}

bool collective_awaits_all(const struct job_trace *trace, const struct event *end) {
    enum flow flow = flow_into(trace, end);
    if (flow != FLOW_TO_ROOT)
        return flow == FLOW_ALL;
    struct event_ref root = trace->collectives.items[end->subject].anchor;
    return root.location == end->partner.location && root.index == end->partner.index;
}
