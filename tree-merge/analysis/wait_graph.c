#include "tree-merge/analysis/wait_graph.h"

#include <string.h>

// How likely it is that one of a rank's waits is what holds it.
enum likelihood {
    MATCHED, // it has been matched
    FAINT,   // it may have been, or it has but the peer is not there to finish it
    LIKELY,  // unmatched, but MPI may have buffered it
    SURE,
};

struct builder {
    struct wait_graph *graph;
    uint32_t *meeting_of;    // by fact: the node that it leads to, or 0
    ARRAY(rankset *) absent; // by meeting
    struct lead {
        uint32_t to;
        enum likelihood weight;
    } * leads; // of the rank that is being connected, which has each fact at most once
};

// Turns counts, kept one place up, into the start of each rank's entries.
static uint32_t add_up(uint32_t *first, uint32_t ranks) {
    for (uint32_t rank = 0; rank <= ranks; rank++)
        first[rank + 1] += first[rank];
    return first[ranks + 1];
}

static void index_facts(struct wait_graph *graph) {
    const fact_list *facts = &graph->report->facts;
    graph->first_wait = NEW(uint32_t, graph->ranks + 2);
    graph->first_balance = NEW(uint32_t, graph->ranks + 2);
    ARRAY_EACH (fact, *facts)
        if (fact_is_wait(fact) || fact->kind == FACT_BALANCE)
            RANKSET_EACH (rank, fact->ranks)
                (fact_is_wait(fact) ? graph->first_wait : graph->first_balance)[rank + 2]++;
    graph->waits = NEW(uint32_t, add_up(graph->first_wait, graph->ranks));
    graph->balances = NEW(uint32_t, add_up(graph->first_balance, graph->ranks));
    ARRAY_EACH (fact, *facts) {
        if (fact_is_wait(fact))
            RANKSET_EACH (rank, fact->ranks)
                graph->waits[graph->first_wait[rank + 1]++] = fact - facts->items;
        if (fact->kind == FACT_BALANCE)
            RANKSET_EACH (rank, fact->ranks)
                graph->balances[graph->first_balance[rank + 1]++] = fact - facts->items;
    }
}

uint64_t wait_graph_balance(const struct wait_graph *graph, uint32_t receiver, uint32_t sender) {
    for (uint32_t i = graph->first_balance[receiver]; i < graph->first_balance[receiver + 1]; i++) {
        const struct fact *balance = &graph->report->facts.items[graph->balances[i]];
        if (fact_peer(balance, receiver) == sender)
            return balance->tally;
    }
    return 0;
}

uint64_t wait_graph_earlier_balance(const struct wait_graph *graph, uint32_t receiver,
                                    uint32_t sender, uint64_t balance) {
    uint64_t earlier = balance;
    if ((int32_t)balance <= 0)
        return balance;
    for (uint32_t i = graph->first_wait[sender]; i < graph->first_wait[sender + 1]; i++) {
        const struct fact *wait = &graph->report->facts.items[graph->waits[i]];
        if (wait->kind == FACT_SEND && fact_peer(wait, sender) == receiver)
            earlier -= fact_tally(wait);
    }
    return (int32_t)earlier ? balance : earlier;
}

static uint32_t add_meeting(struct builder *builder, uint64_t group, uint64_t number) {
    struct wait_graph *graph = builder->graph;
    const struct fact *fact, *end;
    struct meeting meeting = {.group = group, .number = number};
    rankset *absent = NULL;
    for (fact = facts_of_group(&graph->report->facts, FACT_MEMBER, group, &end); fact != end;
         fact++) {
        rankset_join(&absent, fact->ranks);
        meeting.size = fact->number;
    }
    for (fact = facts_of_group(&graph->report->facts, FACT_COLLECTIVE, group, &end);
         number && fact != end; fact++)
        if (fact->number >= number)
            rankset_remove(&absent, fact->ranks);
    *ARRAY_ADD(graph->meetings) = meeting;
    *ARRAY_ADD(builder->absent) = absent;
    return graph->nodes++;
}

// Facts are sorted, so those of one meeting come together.
static void find_meetings(struct builder *builder) {
    struct wait_graph *graph = builder->graph;
    const fact_list *facts = &graph->report->facts;
    builder->meeting_of = NEW(uint32_t, facts->count);
    ARRAY_EACH (fact, *facts) {
        if (!fact_is_wait(fact) || (fact->kind != FACT_JOIN && fact->form != PEER_ANY))
            continue;
        const struct meeting *last =
            graph->meetings.count ? &graph->meetings.items[graph->meetings.count - 1] : NULL;
        uint64_t number = fact->kind == FACT_JOIN ? fact->number : 0;
        uint32_t node = last && last->group == fact->group && last->number == number
                            ? graph->nodes - 1
                            : add_meeting(builder, fact->group, number);
        rankset_join(&graph->meetings.items[node - graph->ranks].waiting, fact->ranks);
        if (builder->absent.count && builder->absent.items[node - graph->ranks])
            builder->meeting_of[fact - facts->items] = node;
    }
}

static bool is_waiting(const struct wait_graph *graph, uint32_t rank) {
    return graph->first_wait[rank] != graph->first_wait[rank + 1];
}

static enum likelihood weigh_message(const struct builder *builder, const struct fact *fact,
                                     uint32_t rank, uint32_t peer) {
    const struct report *report = builder->graph->report;
    const rankset *inexact = report->traits[TRAIT_INEXACT];
    if (inexact && (rankset_has(inexact, rank) || rankset_has(inexact, peer)))
        return FAINT;
    bool sending = fact->kind == FACT_SEND;
    uint64_t tally = sending ? wait_graph_balance(builder->graph, peer, rank)
                             : wait_graph_balance(builder->graph, rank, peer);
    int32_t surplus = (int32_t)tally;
    if (!sending && surplus - fact->unposted < 0)
        return fact->crowded ? LIKELY : SURE;
    if (tally && (sending ? surplus >= 0 : surplus == fact->unposted))
        return LIKELY;
    if (tally && !sending &&
        (fact->unposted || wait_graph_earlier_balance(builder->graph, rank, peer, tally)))
        return FAINT;
    return is_waiting(builder->graph, peer) ? MATCHED : FAINT;
}

static enum likelihood weigh(const struct builder *builder, uint32_t index, uint32_t rank,
                             uint32_t *to) {
    const struct fact *fact = &builder->graph->report->facts.items[index];
    if (builder->meeting_of[index]) {
        *to = builder->meeting_of[index];
        return fact->kind == FACT_TARGET ? FAINT : LIKELY;
    }
    *to = fact_peer(fact, rank);
    if (fact->kind == FACT_JOIN || fact->kind == FACT_OPAQUE || *to >= builder->graph->ranks)
        return MATCHED;
    if (fact->kind == FACT_TARGET)
        return is_waiting(builder->graph, *to) ? MATCHED : FAINT;
    return weigh_message(builder, fact, rank, *to);
}

// A rank that needs all of its waits gets edges for the likeliest. One that needs any gets all.
static void connect_rank(struct builder *builder, uint32_t rank) {
    struct wait_graph *graph = builder->graph;
    const struct fact *facts = graph->report->facts.items;
    uint32_t begin = graph->first_wait[rank], end = graph->first_wait[rank + 1];
    unsigned counts[SURE + 1] = {0};
    enum likelihood top = MATCHED;
    bool any = false, hazy = false, opaque = false;
    for (uint32_t i = begin; i < end; i++) {
        const struct fact *fact = &facts[graph->waits[i]];
        struct lead *lead = &builder->leads[i - begin];
        lead->weight = weigh(builder, graph->waits[i], rank, &lead->to);
        counts[lead->weight]++;
        top = MAX(top, lead->weight);
        any |= fact->any;
        hazy |= fact->polls;
        opaque |= fact->kind == FACT_OPAQUE;
    }
    for (uint32_t i = begin; i < end; i++) {
        struct lead lead = builder->leads[i - begin];
        if (lead.weight != MATCHED && (any || lead.weight == top))
            *ARRAY_ADD(graph->edges) = (struct edge){lead.to, graph->waits[i]};
    }
    bool clear = !opaque && !counts[FAINT] && top == LIKELY;
    bool sure = any ? !counts[MATCHED] && !counts[FAINT] : top == SURE || clear;
    if (begin != end)
        rankset_add(&graph->waiting, rank);
    if (begin != end && (hazy || !sure))
        rankset_add(&graph->unsure, rank);
}

void wait_graph_init(struct wait_graph *graph, const struct report *report) {
    *graph = (struct wait_graph){.report = report, .ranks = report->size, .nodes = report->size};
    AUTO_FREE struct lead *leads = NEW(struct lead, report->facts.count);
    struct builder builder = {.graph = graph, .leads = leads};
    index_facts(graph);
    find_meetings(&builder);
    graph->first = NEW(uint32_t, graph->nodes + 1);
    for (uint32_t node = 0; node < graph->ranks; node++) {
        connect_rank(&builder, node);
        graph->first[node + 1] = graph->edges.count;
    }
    ARRAY_EACH (absent, builder.absent) {
        RANKSET_EACH (rank, *absent)
            ARRAY_ADD(graph->edges)->to = rank;
        rankset_release(absent);
        graph->first[graph->ranks + (absent - builder.absent.items) + 1] = graph->edges.count;
    }
    free(builder.absent.items);
    free(builder.meeting_of);
}

void wait_graph_release(struct wait_graph *graph) {
    ARRAY_EACH (meeting, graph->meetings)
        rankset_release(&meeting->waiting);
    free(graph->meetings.items);
    free(graph->edges.items);
    free(graph->first);
    free(graph->first_wait);
    free(graph->waits);
    free(graph->first_balance);
    free(graph->balances);
    rankset_release(&graph->waiting);
    rankset_release(&graph->unsure);
}
