#include "tree-merge/analysis/tag_mismatch.h"

enum { LARGEST_LIKELY_TAG = 1 << 20 };

static const struct comm_record *send_to(const struct wait_graph *graph, uint32_t sender,
                                         uint32_t receiver) {
    EDGES_EACH (edge, graph, sender)
        if (edge->to == receiver && edge_record(graph, edge)->kind == RECORD_SEND)
            return edge_record(graph, edge);
    return NULL;
}

// With as many messages sent as asked for, the counters differ by the difference of the tags,
// unless the communicator is another. A sender that has run `ahead` hides that, but a rank that
// waits for nothing else cannot have been sent what it wants.
static bool explain_tags(const struct wait_graph *graph, uint32_t rank, const struct edge *edge,
                         bool ahead, struct finding *finding) {
    const struct comm_record *wanted = edge_record(graph, edge);
    if (wanted->kind != RECORD_RECEIVE || wanted->unposted || edge->to >= graph->ranks)
        return false;
    uint64_t counter = wait_graph_unmatched(graph, rank, edge->to);
    bool alone = graph->first[rank + 1] == graph->first[rank] + 1;
    if (!counter || (ahead ? (int32_t)counter < 0 || !alone : (int32_t)counter != 0))
        return false;
    const struct comm_record *offered = send_to(graph, edge->to, rank);
    offered =
        offered && (offered->tag != wanted->tag || offered->comm != wanted->comm) ? offered : NULL;
    uint64_t earlier = wait_graph_earlier_unmatched(graph, rank, edge->to, counter);
    if (earlier != counter) { // the message that should have matched went before those on offer
        offered = NULL;
        counter = earlier;
    }
    uint32_t tag = offered ? (uint32_t)offered->tag : wanted->tag + (uint32_t)(counter >> 32);
    buffer_format(&finding->text, "Rank %u waits for tag %d from rank %u, which %s it ", rank,
                  wanted->tag, edge->to, offered ? "is sending" : "has sent");
    if ((int32_t)counter && !offered)
        buffer_add(&finding->text, "only messages with other tags or communicators.");
    else if (offered ? offered->comm == wanted->comm : tag < LARGEST_LIKELY_TAG)
        buffer_format(&finding->text, "tag %u.", tag);
    else
        buffer_add(&finding->text, "a message on another communicator.");
    buffer_format(&finding->text, " It is in %s%s.", wanted->call, record_site_phrase(wanted).text);
    rankset_add(&finding->suspects, rank);
    rankset_add(&finding->suspects, edge->to);
    return true;
}

enum { TAG_LIMIT = 8 };
// The ranks that are sending, or have sent, one tag to the waiting rank.
struct offer {
    int32_t tag;
    bool buffered; // the first of the senders is no longer in its call
    rankset *senders;
};

static void add_offer(struct offer *offers, uint32_t sender, int32_t tag, bool buffered) {
    struct offer *offer = offers;
    while (offer < offers + TAG_LIMIT && offer->senders && offer->tag != tag)
        offer++;
    if (offer == offers + TAG_LIMIT)
        return;
    if (!offer->senders)
        *offer = (struct offer){.tag = tag, .buffered = buffered};
    rankset_add(&offer->senders, sender);
}

// A small message is sent at once, and then only the counter knows of it. That gives its tag if it
// is the only one that was not received.
static void collect_offers(const struct knot *knot, uint32_t rank, const struct comm_record *wanted,
                           struct offer *offers) {
    const struct wait_graph *graph = knot->graph;
    RANKSET_EACH (sender, knot->ranks) {
        const struct comm_record *send = send_to(graph, sender, rank);
        if (send && send->tag != wanted->tag)
            add_offer(offers, sender, send->tag, false);
    }
    for (uint32_t i = graph->first_unmatched[rank]; i < graph->first_unmatched[rank + 1]; i++) {
        const struct comm_record *unmatched =
            &graph->report->records.items[graph->unmatched_records[i]];
        uint32_t sender = record_peer(unmatched, rank),
                 tag = counter_tag(unmatched->counter, wanted->comm);
        if ((int32_t)unmatched->counter == 1 && tag < LARGEST_LIKELY_TAG &&
            (int32_t)tag != wanted->tag && sender < graph->ranks && !send_to(graph, sender, rank))
            add_offer(offers, sender, (int32_t)tag, true);
    }
}

// A rank takes its tag from anyone, and is offered only others. Senders that are a step ahead may
// be among them, so the rarest tag is the likeliest mistake.
static bool explain_offers(const struct knot *knot, uint32_t rank, struct finding *finding) {
    const struct comm_record *wanted = edge_record(knot->graph, first_edge(knot->graph, rank));
    struct offer offers[TAG_LIMIT] = {0}, *rarest = offers;
    if (wanted->kind != RECORD_RECEIVE || wanted->form != PEER_ANY || wanted->tag == RECORD_ANY_TAG)
        return false;
    collect_offers(knot, rank, wanted, offers);
    for (struct offer *offer = offers; offer < offers + TAG_LIMIT && offer->senders; offer++)
        rarest = rankset_count(offer->senders) < rankset_count(rarest->senders) ? offer : rarest;
    bool found = rarest->senders != NULL;
    if (found) {
        buffer_format(&finding->text,
                      "Rank %u waits for tag %d from any rank, in %s%s, but %s %s it tag %d.", rank,
                      wanted->tag, wanted->call, record_site_phrase(wanted).text,
                      ranks_phrase(rarest->senders).text,
                      rarest->buffered ? agree(rarest->senders, "has sent", "have sent")
                                       : agree(rarest->senders, "is sending", "are sending"),
                      rarest->tag);
        rankset_add(&finding->suspects, rank);
        rankset_join(&finding->suspects, rarest->senders);
        finding->doubt = ANY_SENDER;
    }
    for (struct offer *offer = offers; offer < offers + TAG_LIMIT; offer++)
        rankset_release(&offer->senders);
    return found;
}

// Collecting the offers goes through the whole knot, so it is done only for the first such rank.
bool find_wrong_offer(const struct knot *knot, struct finding *finding) {
    RANKSET_EACH (rank, knot->ranks)
        if (edge_record(knot->graph, first_edge(knot->graph, rank))->form == PEER_ANY)
            return explain_offers(knot, rank, finding);
    return false;
}

bool find_wrong_tag(const struct knot *knot, struct finding *finding) {
    for (int ahead = 0; ahead < 2; ahead++)
        RANKSET_EACH (rank, knot->ranks)
            EDGES_EACH (edge, knot->graph, rank)
                if (explain_tags(knot->graph, rank, edge, ahead, finding))
                    return true;
    return false;
}
