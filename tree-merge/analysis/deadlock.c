#include "tree-merge/analysis/tag_mismatch.h"

#define EITHER_SIDE "the deadlock is certain, but either side may be at fault"

static struct phrase tag_phrase(const struct fact *fact) {
    return fact->tag == FACT_ANY_TAG ? phrase_format("any tag")
                                     : phrase_format("tag %d", fact->tag);
}

// "in MPI_Recv at a.c:3 for rank 0 (tag 7)"
static struct phrase wait_phrase(const struct wait_graph *graph, uint32_t rank) {
    const struct fact *fact = edge_fact(graph, first_edge(graph, rank));
    struct phrase whom = fact->form == PEER_ANY ? phrase_format("any rank")
                                                : phrase_format("rank %u", fact_peer(fact, rank));
    struct phrase what = {""};
    if (fact->kind == FACT_RECEIVE)
        what = phrase_format(" for a message from %s (%s)", whom.text, tag_phrase(fact).text);
    else if (fact->kind == FACT_SEND)
        what = phrase_format(" for %s to receive (%s)", whom.text, tag_phrase(fact).text);
    else if (fact->kind == FACT_JOIN && fact->group != FACT_WORLD)
        what = phrase_format(" on %s", group_phrase(graph->report, fact->group).text);
    return phrase_format("in %s%s%s", fact->call, fact_site_phrase(fact).text, what.text);
}

static uint32_t dissenters(const struct meeting *meeting) {
    uint32_t present = rankset_count(meeting->waiting);
    return MIN(present, meeting->size - MIN(present, meeting->size));
}

// Of the knot's collectives, the one that needs the fewest ranks to be wrong; or NULL.
static const struct meeting *main_meeting(const struct knot *knot) {
    const struct wait_graph *graph = knot->graph;
    const struct meeting *best = NULL;
    ARRAY_EACH (meeting, graph->meetings)
        if (meeting->number &&
            knot->knot_of[graph->ranks + (meeting - graph->meetings.items)] == knot->id &&
            (!best || dissenters(meeting) < dissenters(best) ||
             (dissenters(meeting) == dissenters(best) &&
              rankset_count(meeting->waiting) > rankset_count(best->waiting))))
            best = meeting;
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
    for (uint32_t i = graph->first_balance[rank]; i < graph->first_balance[rank + 1]; i++)
        if ((int32_t)graph->report->facts.items[graph->balances[i]].tally > 0)
            return true;
    return false;
}

// One rank has finished too soon if that explains two things, which otherwise take two mistakes:
// several wait for it, or it has neither sent nor received its messages.
static bool has_deserted(const struct wait_graph *graph, const rankset *finished,
                         const rankset *stragglers) {
    uint32_t rank = rankset_first(finished);
    bool owes_message = false;
    EDGES_EACH (edge, graph, rankset_first(stragglers))
        owes_message |= edge->to == rank && edge_fact(graph, edge)->kind == FACT_RECEIVE;
    return rankset_count(finished) == 1 &&
           (rankset_count(stragglers) > 1 || (owes_message && has_unreceived(graph, rank)));
}

// Some ranks are in a collective, and the rest wait for them elsewhere. The smaller side is wrong.
static bool find_split(const struct knot *knot, struct finding *finding) {
    const struct wait_graph *graph = knot->graph;
    const struct meeting *meeting = main_meeting(knot);
    if (!meeting)
        return false;
    AUTO_RANKSET rankset *inside = rankset_intersection(meeting->waiting, knot->ranks);
    AUTO_RANKSET rankset *outside = rankset_difference(knot->ranks, inside);
    AUTO_RANKSET rankset *stragglers = NULL;
    RANKSET_EACH (rank, outside)
        if (leads_into(graph, rank, inside))
            rankset_add(&stragglers, rank);
    if (!stragglers || !inside)
        return false;
    int majority = ORDER(2 * rankset_count(meeting->waiting), meeting->size);
    const struct fact *elsewhere = edge_fact(graph, first_edge(graph, rankset_first(stragglers)));
    const struct fact *here = edge_fact(graph, first_edge(graph, rankset_first(inside)));
    // Numbers do not settle who is wrong if a message is missing, or members are still on their
    // way.
    if (majority > 0 ? elsewhere->kind != FACT_JOIN && elsewhere->form != PEER_ANY
                     : !fact_is_finalize(here))
        finding->doubt = EITHER_SIDE;
    if (fact_is_finalize(elsewhere) && rankset_count(stragglers) <= rankset_count(meeting->waiting))
        majority = 1;
    if (majority >= 0 && fact_is_finalize(here) && elsewhere->kind != FACT_JOIN &&
        has_deserted(graph, inside, stragglers)) {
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
    buffer_format(&finding->text, ", but %s %s %s for %s.", ranks_phrase(meeting->waiting).text,
                  agree(meeting->waiting, "waits", "wait"),
                  wait_phrase(graph, rankset_first(inside)).text, one ? "it" : "them");
    return true;
}

// Follows first edges until a node comes again, and writes the ranks of that cycle.
static void word_cycle(const struct knot *knot, struct buffer *out) {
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
    const struct fact *first = edge_fact(graph, first_edge(graph, rankset_first(knot->ranks)));
    bool alike = rankset_count(knot->ranks) > 1 &&
                 (first->kind == FACT_SEND || first->kind == FACT_RECEIVE),
         same_size = true;
    RANKSET_EACH (rank, knot->ranks) {
        const struct fact *fact = edge_fact(graph, first_edge(graph, rank));
        alike &=
            fact->kind == first->kind && fact->call == first->call && fact->site == first->site;
        same_size &= fact->bytes == first->bytes;
        if (fact->form == PEER_ANY)
            finding->doubt = ANY_SENDER;
    }
    rankset_join(&finding->suspects, knot->ranks);
    buffer_add(&finding->text, "Deadlock: ");
    word_cycle(knot, &finding->text);
    buffer_add(&finding->text, ".");
    if (alike) {
        bool sized = first->kind == FACT_SEND && same_size;
        buffer_format(&finding->text, " Each is in %s%s%s%s and none has %s.", first->call,
                      sized ? " of " : "", sized ? phrase_bytes(first->bytes).text : "",
                      fact_site_phrase(first).text,
                      first->kind == FACT_SEND ? "posted a receive" : "sent the message");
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
    const struct meeting *meeting = main_meeting(knot);
    bool left_early = meeting && 2 * rankset_count(meeting->waiting) < meeting->size;
    if (!find_wrong_tag(knot, finding) && (left_early || !find_wrong_offer(knot, finding)) &&
        !find_split(knot, finding))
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
            rankset_add(&finding->witnesses, rank);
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
