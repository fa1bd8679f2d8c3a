#include "gather/archive/requests.h"

struct handle {
    uint64_t value;
    const struct handle_use *origin; // NULL if it stands for nothing
    struct event_ref begun;
    uint64_t active_in; // the count of gaps, plus 1, when it began; 0 if it is not active
};

struct handle_table {
    ARRAY(struct handle) handles;
    struct hash_index by_value;
    uint64_t gaps;
};

static struct handle *find_handle(struct handle_table *table, uint64_t value) {
    uint64_t hash = hash_mix(0, value);
    for (size_t cursor = 0, at;
         table->handles.count && hash_index_next(&table->by_value, hash, &cursor, &at);)
        if (table->handles.items[at].value == value)
            return &table->handles.items[at];
    hash_index_add(&table->by_value, hash, table->handles.count);
    struct handle *handle = ARRAY_ADD(table->handles);
    handle->value = value;
    return handle;
}

static struct event complete_receive(struct event receive, struct event status) {
    bool has_status = receive.bytes != BYTES_AS_SENT;
    receive.kind = EVENT_IRECV;
    if (receive.peer == ANY_RANK)
        receive.peer = (uint32_t)status.peer < RANK_LIMIT ? peer_by_member(status.peer) : NO_RANK;
    if (receive.tag == ANY_TAG)
        receive.tag = status.tag;
    if (has_status && status.bytes == RAW_CANCELLED)
        receive.kind = EVENT_CANCELLED;
    receive.bytes = has_status ? status.bytes : BYTES_AS_SENT;
    return receive;
}

struct event request_completion(const struct job_trace *trace, struct event_ref begin,
                                uint64_t collective_bytes, struct event status) {
    struct event event = *trace_event(trace, begin);
    event.time = status.time;
    if (event.kind == EVENT_IRECV_REQUEST)
        return complete_receive(event, status);
    if (event.kind == EVENT_ISEND) {
        event.kind = status.bytes == RAW_CANCELLED ? EVENT_CANCELLED : EVENT_ISEND_COMPLETE;
        return event;
    }
    event.kind = event.kind == EVENT_COLLECTIVE_REQUEST ? EVENT_COLLECTIVE_COMPLETE : EVENT_OMITTED;
    event.bytes = collective_bytes;
    event.partner = begin;
    return event;
}

static void start(struct job_trace *trace, struct handle *handle, struct event_ref ref) {
    struct event *event = trace_event(trace, ref),
                 prepared = *trace_event(trace, handle->origin->event);
    prepared.time = event->time;
    prepared.request = event->request;
    prepared.kind = handle->origin->begins_as;
    *event = prepared;
    handle->begun = ref;
}

static void end(struct job_trace *trace, const struct handle *handle, struct event_ref ref) {
    struct event *event = trace_event(trace, ref);
    *event = request_completion(trace, handle->begun, handle->origin->bytes, *event);
    if (event->kind == EVENT_CANCELLED) // so it is in no queue of messages
        trace_event(trace, handle->begun)->partner = ref;
}

static void apply(struct job_trace *trace, struct handle_table *table,
                  const struct handle_use *use) {
    table->gaps += use->kind == USE_GAP;
    struct handle *handle = find_handle(table, use->handle);
    bool is_active = handle->active_in == table->gaps + 1;
    bool is_persistent = handle->origin && handle->origin->kind == USE_PREPARE;
    handle->active_in = 0;
    if (use->kind == USE_MAKE || use->kind == USE_PREPARE) {
        handle->origin = use->event.location == NONE ? NULL : use;
        handle->begun = use->event;
        handle->active_in = handle->origin && use->kind == USE_MAKE ? table->gaps + 1 : 0;
    } else if (use->kind == USE_START && is_persistent) {
        start(trace, handle, use->event);
        handle->active_in = table->gaps + 1;
    } else if (use->kind == USE_END && is_active && handle->origin) {
        end(trace, handle, use->event);
    } else if (use->kind == USE_FREE) {
        handle->origin = NULL;
    }
}

// What a call has made comes before what the next does with it, though their times be equal.
static int order_uses(const void *a, const void *b) {
    const struct handle_use *first = a, *second = b;
    return first->time != second->time ? ORDER(first->time, second->time)
                                       : ORDER(first->kind, second->kind);
}

void requests_follow(struct job_trace *trace, use_list *uses, bool has_threads) {
    struct handle_table table = {0};
    if (has_threads)
        ARRAY_SORT(*uses, order_uses);
    ARRAY_EACH (use, *uses)
        apply(trace, &table, use);
    free(table.handles.items);
    hash_index_release(&table.by_value);
}
