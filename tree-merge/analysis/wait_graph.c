#include "tree-merge/analysis/wait_graph.h"

#include <string.h>

// How likely it is that one of a rank's waits is what holds it.
enum likelihood {
    MATCHED,  // it has been matched, so it is not
    POSSIBLE, // it may have been, or it has but the peer is not there to finish it
    LIKELY,   // unmatched, but MPI may have buffered it
    SURE,
};

struct graph_builder {
    struct wait_graph *graph;
    uint32_t *collective_of; // by record: the node that it leads to, or 0
    ARRAY(rankset *) absent; // by collective node
    struct candidate_edge {
        uint32_t to;
        enum likelihood likelihood;
    } * candidates; // of the rank that is being connected, which has each record at most once
};

// Turns counts, kept one place up, into the start of each rank's entries.
static uint32_t add_up(uint32_t *first, uint32_t ranks) {
    for (uint32_t rank = 0; rank <= ranks; rank++)
        first[rank + 1] += first[rank];
    return first[ranks + 1];
}

static void index_records(struct wait_graph *graph) {
    const record_list *records = &graph->report->records;
    graph->first_wait = NEW(uint32_t, graph->ranks + 2);
    graph->first_unmatched = NEW(uint32_t, graph->ranks + 2);
    ARRAY_EACH (record, *records)
        if (record_is_wait(record) || record->kind == RECORD_UNMATCHED)
            RANKSET_EACH (rank, record->ranks)
                (record_is_wait(record) ? graph->first_wait : graph->first_unmatched)[rank + 2]++;
    graph->waits = NEW(uint32_t, add_up(graph->first_wait, graph->ranks));
    graph->unmatched_records = NEW(uint32_t, add_up(graph->first_unmatched, graph->ranks));
    ARRAY_EACH (record, *records) {
        if (record_is_wait(record))
            RANKSET_EACH (rank, record->ranks)
                graph->waits[graph->first_wait[rank + 1]++] = record - records->items;
        if (record->kind == RECORD_UNMATCHED)
            RANKSET_EACH (rank, record->ranks)
                graph->unmatched_records[graph->first_unmatched[rank + 1]++] =
                    record - records->items;
    }
}

uint64_t wait_graph_unmatched(const struct wait_graph *graph, uint32_t receiver, uint32_t sender) {
    for (uint32_t i = graph->first_unmatched[receiver]; i < graph->first_unmatched[receiver + 1];
         i++) {
        const struct comm_record *unmatched =
            &graph->report->records.items[graph->unmatched_records[i]];
        if (record_peer(unmatched, receiver) == sender)
            return unmatched->counter;
    }
    return 0;
}

uint64_t wait_graph_earlier_unmatched(const struct wait_graph *graph, uint32_t receiver,
                                      uint32_t sender, uint64_t unmatched) {
    uint64_t earlier = unmatched;
    if ((int32_t)unmatched <= 0)
        return unmatched;
    for (uint32_t i = graph->first_wait[sender]; i < graph->first_wait[sender + 1]; i++) {
        const struct comm_record *wait = &graph->report->records.items[graph->waits[i]];
        if (wait->kind == RECORD_SEND && record_peer(wait, sender) == receiver)
            earlier -= record_counter(wait);
    }
    return (int32_t)earlier ? unmatched : earlier;
}

static uint32_t add_collective(struct graph_builder *builder, uint64_t comm, uint64_t number) {
    struct wait_graph *graph = builder->graph;
    const struct comm_record *record, *end;
    struct collective_node collective = {.comm = comm, .number = number};
    rankset *absent = NULL;
    for (record = records_of_comm(&graph->report->records, RECORD_MEMBER, comm, &end);
         record != end; record++) {
        rankset_join(&absent, record->ranks);
        collective.size = record->number;
    }
    for (record = records_of_comm(&graph->report->records, RECORD_COLLECTIVE, comm, &end);
         number && record != end; record++)
        if (record->number >= number)
            rankset_remove(&absent, record->ranks);
    *ARRAY_ADD(graph->collectives) = collective;
    *ARRAY_ADD(builder->absent) = absent;
    return graph->nodes++;
}

// Records are sorted, so those of one collective node come together.
static void find_collectives(struct graph_builder *builder) {
    struct wait_graph *graph = builder->graph;
    const record_list *records = &graph->report->records;
    builder->collective_of = NEW(uint32_t, records->count);
    ARRAY_EACH (record, *records) {
        if (!record_is_wait(record) || (record->kind != RECORD_JOIN && record->form != PEER_ANY))
            continue;
        const struct collective_node *last =
            graph->collectives.count ? &graph->collectives.items[graph->collectives.count - 1]
                                     : NULL;
        uint64_t number = record->kind == RECORD_JOIN ? record->number : 0;
        uint32_t node = last && last->comm == record->comm && last->number == number
                            ? graph->nodes - 1
                            : add_collective(builder, record->comm, number);
        rankset_join(&graph->collectives.items[node - graph->ranks].waiting, record->ranks);
        if (builder->absent.count && builder->absent.items[node - graph->ranks])
            builder->collective_of[record - records->items] = node;
    }
}

static bool is_waiting(const struct wait_graph *graph, uint32_t rank) {
    return graph->first_wait[rank] != graph->first_wait[rank + 1];
}

static enum likelihood rate_message(const struct graph_builder *builder,
                                    const struct comm_record *record, uint32_t rank,
                                    uint32_t peer) {
    const struct report *report = builder->graph->report;
    const rankset *inexact = report->flags[RANK_INEXACT];
    if (inexact && (rankset_has(inexact, rank) || rankset_has(inexact, peer)))
        return POSSIBLE;
    bool sending = record->kind == RECORD_SEND;
    uint64_t counter = sending ? wait_graph_unmatched(builder->graph, peer, rank)
                               : wait_graph_unmatched(builder->graph, rank, peer);
    int32_t surplus = (int32_t)counter;
    if (!sending && surplus - record->unposted < 0)
        return record->other_receives ? LIKELY : SURE;
    if (counter && (sending ? surplus >= 0 : surplus == record->unposted))
        return LIKELY;
    if (counter && !sending &&
        (record->unposted || wait_graph_earlier_unmatched(builder->graph, rank, peer, counter)))
        return POSSIBLE;
    return is_waiting(builder->graph, peer) ? MATCHED : POSSIBLE;
}

static enum likelihood rate_wait(const struct graph_builder *builder, uint32_t index, uint32_t rank,
                                 uint32_t *to) {
    const struct comm_record *record = &builder->graph->report->records.items[index];
    if (builder->collective_of[index]) {
        *to = builder->collective_of[index];
        return record->kind == RECORD_TARGET ? POSSIBLE : LIKELY;
    }
    *to = record_peer(record, rank);
    if (record->kind == RECORD_JOIN || record->kind == RECORD_OPAQUE ||
        *to >= builder->graph->ranks)
        return MATCHED;
    if (record->kind == RECORD_TARGET)
        return is_waiting(builder->graph, *to) ? MATCHED : POSSIBLE;
    return rate_message(builder, record, rank, *to);
}

// A rank that needs all of its waits gets edges for the likeliest. One that needs any gets all.
static void connect_rank(struct graph_builder *builder, uint32_t rank) {
    struct wait_graph *graph = builder->graph;
    const struct comm_record *records = graph->report->records.items;
    uint32_t begin = graph->first_wait[rank], end = graph->first_wait[rank + 1];
    unsigned counts[SURE + 1] = {0};
    enum likelihood top = MATCHED;
    bool any = false, may_proceed = false, opaque = false;
    for (uint32_t i = begin; i < end; i++) {
        const struct comm_record *record = &records[graph->waits[i]];
        struct candidate_edge *candidate = &builder->candidates[i - begin];
        candidate->likelihood = rate_wait(builder, graph->waits[i], rank, &candidate->to);
        counts[candidate->likelihood]++;
        top = MAX(top, candidate->likelihood);
        any |= record->any;
        may_proceed |= record->polls;
        opaque |= record->kind == RECORD_OPAQUE;
    }
    for (uint32_t i = begin; i < end; i++) {
        struct candidate_edge candidate = builder->candidates[i - begin];
        if (candidate.likelihood != MATCHED && (any || candidate.likelihood == top))
            *ARRAY_ADD(graph->edges) = (struct edge){candidate.to, graph->waits[i]};
    }
    bool clear = !opaque && !counts[POSSIBLE] && top == LIKELY;
    bool sure = any ? !counts[MATCHED] && !counts[POSSIBLE] : top == SURE || clear;
    if (begin != end)
        rankset_add(&graph->waiting, rank);
    if (begin != end && (may_proceed || !sure))
        rankset_add(&graph->unsure, rank);
}

void wait_graph_init(struct wait_graph *graph, const struct report *report) {
    *graph = (struct wait_graph){.report = report, .ranks = report->size, .nodes = report->size};
    AUTO_FREE struct candidate_edge *candidates = NEW(struct candidate_edge, report->records.count);
    struct graph_builder builder = {.graph = graph, .candidates = candidates};
    index_records(graph);
    find_collectives(&builder);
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
    free(builder.collective_of);
}

void wait_graph_release(struct wait_graph *graph) {
    ARRAY_EACH (collective, graph->collectives)
        rankset_release(&collective->waiting);
    free(graph->collectives.items);
    free(graph->edges.items);
    free(graph->first);
    free(graph->first_wait);
    free(graph->waits);
    free(graph->first_unmatched);
    free(graph->unmatched_records);
    rankset_release(&graph->waiting);
    rankset_release(&graph->unsure);
}
