// Finds the message or the request that was probably meant for a wait which has no counterpart.
#include "tree-merge/analysis/hang/causes.h"

// How a message that is left over differs from what a receive wants, the likeliest slip first.
enum slip { SLIP_COMM, SLIP_TAG, SLIP_COMM_AND_SENDER, SLIP_SENDER, SLIP_NONE };

static bool wants_tag(const struct comm_record *receive, int32_t tag) {
    return receive->tag == RECORD_ANY_TAG || receive->tag == tag;
}

static enum slip slip_between(const struct comm_record *receive, const struct comm_record *message,
                              uint32_t rank) {
    bool same_sender =
        receive->form == PEER_ANY || record_peer(receive, rank) == record_peer(message, rank);
    bool same_comm = receive->comm == message->comm, same_tag = wants_tag(receive, message->tag);
    if (same_sender)
        return same_comm ? SLIP_TAG : same_tag ? SLIP_COMM : SLIP_NONE;
    if (!same_tag)
        return SLIP_NONE;
    return same_comm ? SLIP_SENDER : SLIP_COMM_AND_SENDER;
}

static uint32_t count_left_over(const struct matching *matching, uint32_t rank,
                                const struct comm_record *like) {
    uint32_t count = 0;
    ENTRIES_EACH (entry, matching, rank) {
        const struct comm_record *message = entry_record(matching, entry);
        count += matching_is_left_over(matching, entry) && message->comm == like->comm &&
                 message->tag == like->tag;
    }
    return count;
}

// Senders that are a step ahead leave messages too. So the oldest of one sender is the likeliest,
// and among several senders the one with the rarest tag.
static const struct comm_record *closest_message(const struct matching *matching, uint32_t rank,
                                                 const struct comm_record *receive,
                                                 enum slip *slip) {
    enum { COMPARED_LIMIT = 256 };
    const struct comm_record *best = NULL;
    uint32_t compared = 0;
    *slip = SLIP_NONE;
    ENTRIES_EACH (entry, matching, rank) {
        const struct comm_record *message = entry_record(matching, entry);
        enum slip own = matching_is_left_over(matching, entry)
                            ? slip_between(receive, message, rank)
                            : SLIP_NONE;
        bool is_rarer =
            best && own == *slip && receive->form == PEER_ANY && compared++ < COMPARED_LIMIT &&
            count_left_over(matching, rank, message) < count_left_over(matching, rank, best);
        if (own < *slip || is_rarer) {
            best = message;
            *slip = own;
        }
    }
    return best;
}

// Of a wait that surely has no counterpart; else NULL.
static const struct comm_record *unmatched_record(const struct wait_graph *graph,
                                                  const struct edge *edge) {
    bool is_unmatched = edge->kind == EDGE_MESSAGE && edge_entry(graph, edge)->state == MATCH_NONE;
    return is_unmatched ? edge_record(graph, edge) : NULL;
}

// A persistent request that would have matched the wait, and its `owner`; or NULL.
static const struct comm_record *find_unstarted(const struct report *report, uint32_t rank,
                                                const struct comm_record *wait, uint32_t *owner) {
    enum { SEARCHED_LIMIT = 1024 };
    bool sends = wait->kind == RECORD_SEND;
    unsigned searched = 0;
    RECORDS_EACH (request, &report->records,
                  sends ? RECORD_UNSTARTED_RECEIVE : RECORD_UNSTARTED_SEND, wait->comm) {
        if (searched++ == SEARCHED_LIMIT)
            break;
        *owner = wait->form != PEER_ANY         ? record_peer(wait, rank)
                 : request->form == PEER_OFFSET ? rank - request->peer
                                                : rankset_first(request->ranks);
        bool is_for_rank = request->form == PEER_ANY || record_peer(request, *owner) == rank;
        if (is_for_rank && rankset_has(request->ranks, *owner) &&
            (sends ? wants_tag(request, wait->tag) : wants_tag(wait, request->tag)))
            return request;
    }
    return NULL;
}

bool near_miss_is_close(const struct wait_graph *graph, uint32_t rank, const struct edge *edge) {
    const struct comm_record *wait = unmatched_record(graph, edge);
    enum slip slip = SLIP_NONE;
    uint32_t owner;
    if (wait && wait->kind == RECORD_RECEIVE)
        closest_message(&graph->matching, rank, wait, &slip);
    return slip <= SLIP_TAG || (wait && find_unstarted(graph->report, rank, wait, &owner));
}

static void claim_message(const struct comm_record *message, uint32_t receiver,
                          struct cause *cause) {
    uint32_t sender = record_peer(message, receiver);
    ARRAY_EACH (told, cause->claims)
        if (told->kind == CLAIM_UNRECEIVED && rankset_has(told->ranks, sender) &&
            rankset_has(told->peers, receiver) && told->comm == message->comm &&
            told->tag.value == message->tag)
            return;
    struct claim *claim = cause_add_claim(
        cause, (struct claim){CLAIM_UNRECEIVED, rankset_range(sender, sender + 1),
                              rankset_range(receiver, receiver + 1),
                              .call = {message->call, message->site, message->function},
                              .comm = message->comm, .tag = CLAIMED(message->tag)});
    if (message->call)
        claim->bytes = CLAIMED(message->bytes);
}

static uint32_t claim_unstarted(const struct report *report, uint32_t rank,
                                const struct comm_record *wait, struct cause *cause) {
    uint32_t owner;
    const struct comm_record *request = find_unstarted(report, rank, wait, &owner);
    if (!request)
        return RANK_LIMIT;
    cause_add_claim(cause,
                    (struct claim){CLAIM_UNSTARTED, rankset_range(owner, owner + 1),
                                   request->form == PEER_ANY ? NULL : rankset_range(rank, rank + 1),
                                   .any_peer = request->form == PEER_ANY,
                                   .call = {request->call, request->site, request->function},
                                   .comm = request->comm, .tag = CLAIMED(request->tag)});
    return owner;
}

// The one message that the receive would match, had it not gone to another rank. Returns its
// sender, or RANK_LIMIT.
static uint32_t claim_misaddressed(const struct wait_graph *graph, uint32_t waiter,
                                   const struct comm_record *receive, struct cause *cause) {
    const struct comm_record *found = NULL;
    uint32_t count = 0, receiver = 0;
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        ENTRIES_EACH (entry, &graph->matching, rank) {
            const struct comm_record *message = entry_record(&graph->matching, entry);
            uint32_t sender = record_peer(message, rank);
            if (!matching_is_left_over(&graph->matching, entry) || message->comm != receive->comm ||
                !wants_tag(receive, message->tag) || sender >= graph->ranks ||
                (receive->form == PEER_ANY ? sender == waiter
                                           : sender != record_peer(receive, waiter)))
                continue;
            found = message;
            receiver = rank;
            count++;
        }
    if (count != 1)
        return RANK_LIMIT;
    claim_message(found, receiver, cause);
    return record_peer(found, receiver);
}

// Older messages of the sender may be meant for later, so the one with the nearest tag is told too.
static void claim_nearest_tag(const struct matching *matching, uint32_t rank,
                              const struct comm_record *receive, const struct comm_record *oldest,
                              struct cause *cause) {
    const struct comm_record *nearest = oldest;
    ENTRIES_EACH (entry, matching, rank) {
        const struct comm_record *message = entry_record(matching, entry);
        if (matching_is_left_over(matching, entry) && message->comm == oldest->comm &&
            record_peer(message, rank) == record_peer(oldest, rank) &&
            llabs((int64_t)message->tag - receive->tag) <
                llabs((int64_t)nearest->tag - receive->tag))
            nearest = message;
    }
    if (nearest != oldest)
        claim_message(nearest, rank, cause);
}

static bool claim_lost_probe(const struct report *report, uint32_t rank, struct cause *cause) {
    RECORDS_EACH (probe, &report->records, RECORD_LOST_PROBE, 0)
        if (rankset_has(probe->ranks, rank)) {
            cause_add_claim(cause,
                            (struct claim){CLAIM_LOST_PROBE, rankset_range(rank, rank + 1),
                                           .call = {probe->call, probe->site, probe->function}});
            return true;
        }
    return false;
}

static bool is_wildcard(const struct comm_record *record) {
    return record_is_receive(record) && !record_is_probe(record) &&
           (record->was_wildcard || record->form == PEER_ANY || record->tag == RECORD_ANY_TAG);
}

// The rank's one wildcard that has taken a message which the receive would have matched.
static bool claim_taken(const struct wait_graph *graph, uint32_t rank, const struct edge *edge,
                        struct cause *cause) {
    const struct matching *matching = &graph->matching;
    const struct comm_record *receive = edge_record(graph, edge), *taker = NULL, *taken = NULL;
    unsigned wildcards = 0;
    if (edge->to >= graph->ranks || (edge_entry(graph, edge)->contested && !receive->incomplete))
        return false;
    ENTRIES_EACH (entry, matching, rank) {
        const struct comm_record *other = entry_record(matching, entry);
        if (other == receive || !is_wildcard(other) || other->comm != receive->comm)
            continue;
        wildcards++;
        if (entry->message == UINT32_MAX)
            continue;
        const struct comm_record *message =
            entry_record(matching, &matching->entries[entry->message]);
        if (record_peer(message, rank) == edge->to && wants_tag(receive, message->tag)) {
            taker = other;
            taken = message;
        }
    }
    if (!taker || (wildcards > 1 && !taker->was_wildcard))
        return false;
    cause_add_claim(cause, (struct claim){CLAIM_TAKEN, rankset_range(rank, rank + 1),
                                          rankset_range(edge->to, edge->to + 1),
                                          .call = {taker->started.name, taker->started.site},
                                          .comm = taken->comm, .tag = CLAIMED(taken->tag)});
    return true;
}

// A message from another sender than the receive names is no fault of that sender's, but of the
// rank that waits or the one that it names.
struct near_miss near_miss_claim(const struct inquiry *inquiry, uint32_t rank,
                                 const struct edge *edge, struct cause *cause) {
    const struct wait_graph *graph = &inquiry->graph;
    const struct comm_record *wait = unmatched_record(graph, edge);
    uint32_t owner = wait ? claim_unstarted(graph->report, rank, wait, cause) : RANK_LIMIT;
    if (!wait || wait->kind != RECORD_RECEIVE || owner != RANK_LIMIT)
        return (struct near_miss){owner != RANK_LIMIT, owner};
    if (claim_lost_probe(graph->report, rank, cause))
        return (struct near_miss){true, rank};
    enum slip slip;
    const struct comm_record *message = closest_message(&graph->matching, rank, wait, &slip);
    uint32_t sender = message ? record_peer(message, rank) : RANK_LIMIT;
    uint32_t strayed = slip > SLIP_TAG ? claim_misaddressed(graph, rank, wait, cause) : RANK_LIMIT;
    if (strayed != RANK_LIMIT)
        return (struct near_miss){true, strayed, MEANT_FOR_LATER};
    bool is_taken = slip > SLIP_TAG && claim_taken(graph, rank, edge, cause);
    bool is_near = message && sender < graph->ranks &&
                   (slip <= SLIP_TAG || count_left_over(&graph->matching, rank, message) == 1);
    if (is_near)
        claim_message(message, rank, cause);
    if (is_near && slip == SLIP_TAG)
        claim_nearest_tag(&graph->matching, rank, wait, message, cause);
    if (is_taken)
        return (struct near_miss){true, rank, "the sender may have been meant to send another"};
    return (struct near_miss){is_near, slip == SLIP_SENDER ? edge->to : sender,
                              slip <= SLIP_TAG ? NULL : MEANT_FOR_LATER};
}
