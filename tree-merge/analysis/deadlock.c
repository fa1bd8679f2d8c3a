// Explains each knot of the wait-for graph, and chooses the ranks to blame for it.
#include "tree-merge/analysis/tag_mismatch.h"

#define EITHER_SIDE "the deadlock is certain, but either side may be at fault"

static struct short_string tag_phrase(const struct comm_record *record) {
    return record->tag == RECORD_ANY_TAG ? short_format("any tag")
                                         : short_format("tag %d", record->tag);
}

// "in MPI_Recv at a.c:3 for rank 0 (tag 7)"
static struct short_string wait_phrase(const struct wait_graph *graph, uint32_t rank) {
    const struct comm_record *record = edge_record(graph, first_edge(graph, rank));
    struct short_string whom = record->form == PEER_ANY
                                   ? short_format("any rank")
                                   : short_format("rank %u", record_peer(record, rank));
    struct short_string what = {""};
    if (record->kind == RECORD_RECEIVE)
        what = short_format(" for a message from %s (%s)", whom.text, tag_phrase(record).text);
    else if (record->kind == RECORD_SEND)
        what = short_format(" for %s to receive (%s)", whom.text, tag_phrase(record).text);
    else if (record->kind == RECORD_JOIN && record->comm != RECORD_WORLD)
        what = short_format(" on %s", comm_phrase(graph->report, record->comm).text);
    return short_format("in %s%s%s", record->call, record_site_phrase(record).text, what.text);
}

static uint32_t minority_size(const struct collective_node *collective) {
    uint32_t present = rankset_count(collective->waiting);
    return MIN(present, collective->size - MIN(present, collective->size));
}

// Of the knot's collectives, the one that needs the fewest ranks to be wrong; or NULL.
static const struct collective_node *main_collective(const struct knot *knot) {
    const struct wait_graph *graph = knot->graph;
    const struct collective_node *best = NULL;
    ARRAY_EACH (collective, graph->collectives)
        if (collective->number &&
            knot->knot_of[graph->ranks + (collective - graph->collectives.items)] == knot->id &&
            (!best || minority_size(collective) < minority_size(best) ||
             (minority_size(collective) == minority_size(best) &&
              rankset_count(collective->waiting) > rankset_count(best->waiting))))
            best = collective;
    return best;
}

static bool leads_into(const struct wait_graph *graph, uint32_t node, const rankset *ranks) {
    EDGES_EACH (edge, graph, node)
        if (edge->to < graph->ranks ? rankset_has(ranks, edge->to)
                                    : leads_into(graph, edge->to, ranks))
            return true;
    return false;
}

static bool has_unreceived(const struct wait_graph *graph, uint32_t rank) {
    for (uint32_t i = graph->first_unmatched[rank]; i < graph->first_unmatched[rank + 1]; i++)
        if ((int32_t)graph->report->records.items[graph->unmatched_records[i]].counter > 0)
            return true;
    return false;
}

// One rank has finished too soon if that explains two things, which otherwise take two mistakes:
// several wait for it, or it has neither sent nor received its messages.
static bool has_finalized_early(const struct wait_graph *graph, const rankset *finished,
                                const rankset *stragglers) {
    uint32_t rank = rankset_first(finished);
    bool owes_message = false;
    EDGES_EACH (edge, graph, rankset_first(stragglers))
        owes_message |= edge->to == rank && edge_record(graph, edge)->kind == RECORD_RECEIVE;
    return rankset_count(finished) == 1 &&
           (rankset_count(stragglers) > 1 || (owes_message && has_unreceived(graph, rank)));
}

// Some ranks are in a collective, and the rest wait for them elsewhere. The smaller side is wrong.
static bool explain_split(const struct knot *knot, struct finding *finding) {
    const struct wait_graph *graph = knot->graph;
    const struct collective_node *collective = main_collective(knot);
    if (!collective)
        return false;
    AUTO_RANKSET rankset *inside = rankset_intersection(collective->waiting, knot->ranks);
    AUTO_RANKSET rankset *outside = rankset_difference(knot->ranks, inside);
    AUTO_RANKSET rankset *stragglers = NULL;
    RANKSET_EACH (rank, outside)
        if (leads_into(graph, rank, inside))
            rankset_add(&stragglers, rank);
    if (!stragglers || !inside)
        return false;
    int majority = ORDER(2 * rankset_count(collective->waiting), collective->size);
    const struct comm_record *elsewhere =
        edge_record(graph, first_edge(graph, rankset_first(stragglers)));
    const struct comm_record *here = edge_record(graph, first_edge(graph, rankset_first(inside)));
    // Numbers do not settle who is wrong if a message is missing, or members are still on their
    // way.
    if (majority > 0 ? elsewhere->kind != RECORD_JOIN && elsewhere->form != PEER_ANY
                     : !record_is_finalize(here))
        finding->doubt = EITHER_SIDE;
    if (record_is_finalize(elsewhere) &&
        rankset_count(stragglers) <= rankset_count(collective->waiting))
        majority = 1;
    if (majority >= 0 && record_is_finalize(here) && elsewhere->kind != RECORD_JOIN &&
        has_finalized_early(graph, inside, stragglers)) {
        majority = -1;
        finding->doubt = EITHER_SIDE;
        buffer_format(&finding->text, "Rank %u has gone to MPI_Finalize too soon. ",
                      rankset_first(inside));
    }
    if (majority >= 0)
        rankset_join(&finding->suspects, stragglers);
    if (majority <= 0)
        rankset_join(&finding->suspects, inside);
    bool one = rankset_count(stragglers) == 1;
    buffer_format(&finding->text, "Deadlock: %s%s waits %s", ranks_phrase(stragglers).text,
                  one ? "" : " are elsewhere; the first",
                  wait_phrase(graph, rankset_first(stragglers)).text);
    buffer_format(&finding->text, ", but %s %s %s for %s.", ranks_phrase(collective->waiting).text,
                  agree(collective->waiting, "waits", "wait"),
                  wait_phrase(graph, rankset_first(inside)).text, one ? "it" : "them");
    return true;
}

// Follows first edges until a node comes again, and writes the ranks of that cycle.
static void describe_cycle(const struct knot *knot, struct buffer *out) {
    enum { SHOWN = 4 };
    const struct wait_graph *graph = knot->graph;
    uint32_t node = rankset_first(knot->ranks), lowest = RANK_LIMIT, length = 0;
    for (uint32_t step = 0; step < 2 * rankset_count(knot->ranks); step++)
        node = first_edge(graph, node)->to;
    for (uint32_t at = node, step = 0; at != node || !step++; at = first_edge(graph, at)->to) {
        lowest = MIN(lowest, at);
        length += at < graph->ranks;
    }
    if (length == 1 && rankset_count(knot->ranks) > 1) { // it waits for any rank, itself included
        buffer_format(out, "%s wait for each other", ranks_phrase(knot->ranks).text);
        return;
    }
    uint32_t position = 0;
    for (node = lowest; position < length; node = first_edge(graph, node)->to) {
        if (node >= graph->ranks)
            continue;
        if (length <= SHOWN || position < 2 || position + 1 == length)
            buffer_format(out, "%u -> ", node);
        else if (position == 2)
            buffer_add(out, "... -> ");
        position++;
    }
    buffer_format(out, "%u", lowest);
}

static void explain_cycle(const struct knot *knot, struct finding *finding) {
    enum { NAMED = 3 };
    const struct wait_graph *graph = knot->graph;
    const struct comm_record *first =
        edge_record(graph, first_edge(graph, rankset_first(knot->ranks)));
    bool alike = rankset_count(knot->ranks) > 1 &&
                 (first->kind == RECORD_SEND || first->kind == RECORD_RECEIVE),
         same_size = true;
    RANKSET_EACH (rank, knot->ranks) {
        const struct comm_record *record = edge_record(graph, first_edge(graph, rank));
        alike &= record->kind == first->kind && record->call == first->call &&
                 record->site == first->site;
        same_size &= record->bytes == first->bytes;
        if (record->form == PEER_ANY)
            finding->doubt = ANY_SENDER;
    }
    rankset_join(&finding->suspects, knot->ranks);
    buffer_add(&finding->text, "Deadlock: ");
    describe_cycle(knot, &finding->text);
    buffer_add(&finding->text, ".");
    if (alike) {
        bool sized = first->kind == RECORD_SEND && same_size;
        buffer_format(&finding->text, " Each is in %s%s%s%s and none has %s.", first->call,
                      sized ? " of " : "", sized ? size_phrase(first->bytes).text : "",
                      record_site_phrase(first).text,
                      first->kind == RECORD_SEND ? "posted a receive" : "sent the message");
        return;
    }
    unsigned named = 0;
    RANKSET_EACH (rank, knot->ranks)
        if (named++ < NAMED)
            buffer_format(&finding->text, " Rank %u waits %s.", rank,
                          wait_phrase(graph, rank).text);
}

static void explain_knot(const struct knot *knot, struct finding *finding) {
    // A rank that has finished early explains why only other tags are on offer.
    const struct collective_node *collective = main_collective(knot);
    bool left_early = collective && 2 * rankset_count(collective->waiting) < collective->size;
    if (!find_wrong_tag(knot, finding) && (left_early || !find_wrong_offer(knot, finding)) &&
        !explain_split(knot, finding))
        explain_cycle(knot, finding);
}

bool find_deadlock(const struct wait_graph *graph, struct finding *finding) {
    AUTO_FREE uint32_t *knot_of = wait_graph_knots(graph);
    AUTO_FREE rankset **members = NEW(rankset *, graph->nodes + 1);
    ARRAY(uint32_t) ids = {0};
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        if (knot_of[rank] && !members[knot_of[rank]])
            *ARRAY_ADD(ids) = knot_of[rank];
        if (knot_of[rank]) {
            rankset_add(&members[knot_of[rank]], rank);
            rankset_add(&finding->evidence_ranks, rank);
        }
    }
    AUTO_FREE rankset **blamed = NEW(rankset *, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        struct finding own = {0};
        explain_knot(&(struct knot){graph, knot_of, ids.items[i], members[ids.items[i]]}, &own);
        buffer_add(&finding->text, i ? "" : own.text.data);
        buffer_release(&own.text);
        blamed[i] = own.suspects;
        finding->doubt = own.doubt ? own.doubt : finding->doubt;
    }
    finding->suspects = rankset_union(blamed, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        rankset_release(&blamed[i]);
        rankset_release(&members[ids.items[i]]);
    }
    if (ids.count > 1)
        buffer_format(&finding->text, " There %s %zu more such deadlock%s.",
                      ids.count > 2 ? "are" : "is", ids.count - 1, ids.count > 2 ? "s" : "");
    free(ids.items);
    return ids.count > 0;
}
