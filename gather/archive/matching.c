#include "gather/archive/matching.h"

#include "gather/archive/comms.h"

// Its sends that have no receive yet are linked by their `partner`.
struct channel {
    uint32_t comm, sender, receiver;
    int32_t tag;
    struct event_ref first, last;
};

struct matcher {
    struct job_trace *trace;
    ARRAY(struct channel) channels;
    struct hash_index by_envelope;
    ARRAY(struct queued {
        int64_t order;
        struct event_ref event;
    })
    queue;
};

static struct channel *find_channel(struct matcher *matcher, uint32_t sender, uint32_t receiver,
                                    const struct event *event) {
    uint64_t hash = hash_mix(hash_mix(0, (uint64_t)sender << 32 | receiver),
                             trace_envelope((int32_t)event->subject, event->tag));
    for (size_t cursor = 0, at;
         matcher->channels.count && hash_index_next(&matcher->by_envelope, hash, &cursor, &at);) {
        struct channel *known = &matcher->channels.items[at];
        if (known->comm == event->subject && known->sender == sender &&
            known->receiver == receiver && known->tag == event->tag)
            return known;
    }
    hash_index_add(&matcher->by_envelope, hash, matcher->channels.count);
    struct channel *channel = ARRAY_ADD(matcher->channels);
    *channel = (struct channel){event->subject, sender, receiver, event->tag, NO_EVENT, NO_EVENT};
    return channel;
}

static int order_queued(const void *a, const void *b) {
    const struct queued *first = a, *second = b;
    return ORDER(first->order, second->order) ?: ORDER(first->event.index, second->event.index);
}

// Receives are matched in the order in which they were posted. Among threads that is not known, but
// the Nth to complete still cannot be earlier than the Nth send.
static void fill_queue(struct matcher *matcher, uint32_t rank,
                       bool (*is_wanted)(const struct event *)) {
    const struct job_trace *trace = matcher->trace;
    const struct traced_rank *owner = &trace->ranks[rank];
    bool is_sorted = true;
    int64_t previous = 0;
    matcher->queue.count = 0;
    for (uint32_t thread = 0; thread <= owner->extra_count; thread++) {
        uint32_t at = thread ? owner->first_extra + thread - 1 : rank;
        const struct location *location = &trace->locations.items[at];
        for (uint32_t i = 0; i < location->events.count; i++) {
            const struct event *event = &location->events.items[i];
            if (!is_wanted(event))
                continue;
            int64_t order = owner->extra_count ? event->time : event->request;
            is_sorted &= order >= previous;
            previous = order;
            *ARRAY_ADD(matcher->queue) = (struct queued){order, {at, i}};
        }
    }
    if (!is_sorted)
        ARRAY_SORT(matcher->queue, order_queued);
}

static void omit(struct job_trace *trace, struct event *event) {
    event->kind = EVENT_OMITTED;
    trace->omitted_messages++;
}

static void add_send(struct matcher *matcher, uint32_t rank, struct event_ref ref) {
    struct job_trace *trace = matcher->trace;
    struct event *send = trace_event(trace, ref);
    bool was_cancelled = send->partner.location != NONE;
    send->partner = NO_EVENT;
    if (send->peer < 0)
        omit(trace, send);
    trace->messages += send->peer >= 0 && !was_cancelled;
    if (send->peer < 0 || was_cancelled || send->time > trace->ranks[rank].whole_until)
        return;
    struct channel *channel = find_channel(matcher, rank, send->peer, send);
    if (channel->first.location == NONE)
        channel->first = ref;
    else
        trace_event(trace, channel->last)->partner = ref;
    channel->last = ref;
}

static void match_receive(struct matcher *matcher, uint32_t rank, struct event_ref ref) {
    struct job_trace *trace = matcher->trace;
    struct event *receive = trace_event(trace, ref);
    if (receive->peer < ANY_RANK)
        receive->peer = comm_member_rank(&trace->comms.items[receive->subject], rank,
                                         peer_by_member(receive->peer));
    struct channel *channel = receive->peer >= 0 && receive->time <= trace->ranks[rank].whole_until
                                  ? find_channel(matcher, receive->peer, rank, receive)
                                  : NULL;
    if (!channel || channel->first.location == NONE) {
        omit(trace, receive);
        return;
    }
    const struct event *send = trace_event(trace, channel->first);
    receive->partner = channel->first;
    channel->first = send->partner;
    if (receive->bytes == BYTES_AS_SENT)
        receive->bytes = send->bytes;
}

void matching_run(struct job_trace *trace) {
    struct matcher matcher = {trace};
    for (uint32_t rank = 0; rank < trace->size; rank++) {
        fill_queue(&matcher, rank, event_is_send);
        ARRAY_EACH (queued, matcher.queue)
            add_send(&matcher, rank, queued->event);
    }
    for (uint32_t rank = 0; rank < trace->size; rank++) {
        fill_queue(&matcher, rank, event_is_receive);
        ARRAY_EACH (queued, matcher.queue)
            match_receive(&matcher, rank, queued->event);
    }
    free(matcher.channels.items);
    free(matcher.queue.items);
    hash_index_release(&matcher.by_envelope);
}
