#include "tree-merge/analysis/hang/rank_waits.h"

static void flag_ranks(struct wait_graph *graph, const rankset *halted) {
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        uint8_t *flags = ARRAY_ADD(graph->flags);
        if (matching_repeats(&graph->matching, rank)) {
            *flags = flags[-1];
            continue;
        }
        ENTRIES_EACH (entry, &graph->matching, rank) {
            const struct comm_record *record = entry_record(&graph->matching, entry);
            if (record_is_wait(record) || record->awaited)
                *flags |= NODE_WAITS;
            if (record->kind == RECORD_OPAQUE && !text_among(record->call, "MPI_Wait* MPI_Test*"))
                *flags |= NODE_OPAQUE;
            if (record->polls)
                *flags |= NODE_UNSURE;
        }
    }
    RANKSET_EACH (rank, halted)
        graph->flags.items[rank] |= NODE_HALTED;
}

static bool needs_only_one(const struct wait_graph *graph, uint32_t rank) {
    ENTRIES_EACH (entry, &graph->matching, rank)
        if (entry_record(&graph->matching, entry)->any)
            return true;
    return false;
}

// A wait is known not to have ended if the library says so, or if nothing else could hold the rank.
static void note_overdue(struct graph_builder *builder, uint32_t rank, bool has_other_reason) {
    struct wait_graph *graph = builder->graph;
    size_t overdue = 0;
    for (size_t i = 0; i < builder->count; i++)
        overdue += builder->candidates[i].likelihood == WAIT_OVERDUE;
    for (size_t i = 0; overdue && i < builder->count; i++) {
        const struct candidate *candidate = &builder->candidates[i];
        const struct comm_record *record = edge_record(graph, &candidate->edge);
        if (candidate->likelihood == WAIT_OVERDUE && candidate->edge.to < graph->ranks &&
            (record->incomplete || (overdue == 1 && !has_other_reason && !record->polls)))
            *ARRAY_ADD(graph->overdue) = (struct overdue_wait){rank, candidate->edge.entry};
    }
}

// If only one wait can be what holds the rank, then it is. That tells what a wildcard has chosen.
static void infer_by_elimination(struct graph_builder *builder, const unsigned *counts) {
    if (counts[WAIT_DOUBTFUL] != 1 || counts[WAIT_POSSIBLE] || counts[WAIT_UNKNOWN])
        return;
    for (size_t i = 0; i < builder->count; i++) {
        struct queue_entry *entry =
            &builder->graph->matching.entries[builder->candidates[i].edge.entry];
        if (builder->candidates[i].likelihood == WAIT_DOUBTFUL && entry->state == MATCH_NONE)
            entry->contested = false;
    }
}

// Such a message may still be on its way, and be all that the rank waits for.
static bool has_long_transfer(const struct graph_builder *builder) {
    enum { LONG_BYTES = 16 << 20 };
    for (size_t i = 0; i < builder->count; i++)
        if (builder->candidates[i].likelihood == WAIT_OVERDUE &&
            edge_record(builder->graph, &builder->candidates[i].edge)->bytes >= LONG_BYTES)
            return true;
    return false;
}

// A rank that needs all of its waits gets edges for the sure ones, if there are any.
static void connect_rank(struct graph_builder *builder, uint32_t rank) {
    struct wait_graph *graph = builder->graph;
    unsigned counts[LIKELIHOOD_COUNT] = {0};
    builder->count = 0;
    if (!node_is(graph, rank, NODE_HALTED))
        rank_waits_list(builder, rank);
    for (size_t i = 0; i < builder->count; i++)
        counts[builder->candidates[i].likelihood]++;
    bool any = needs_only_one(graph, rank), needs_all = counts[WAIT_SURE] && !any;
    bool has_reason =
        counts[WAIT_SURE] + counts[WAIT_POSSIBLE] + counts[WAIT_DOUBTFUL] + counts[WAIT_UNKNOWN];
    enum likelihood least = needs_all                                      ? WAIT_SURE
                            : !any && (has_reason || counts[WAIT_OVERDUE]) ? WAIT_DOUBTFUL
                                                                           : WAIT_BUFFERED;
    for (size_t i = 0; i < builder->count; i++) {
        const struct candidate *candidate = &builder->candidates[i];
        if (candidate->likelihood >= least && candidate->likelihood != WAIT_UNKNOWN)
            *ARRAY_ADD(graph->edges) = candidate->edge;
    }
    note_overdue(builder, rank, has_reason);
    if (!needs_all && !any)
        infer_by_elimination(builder, counts);
    if (needs_all)
        graph->flags.items[rank] |= NODE_NEEDS_ALL;
    else if (counts[WAIT_DOUBTFUL] || counts[WAIT_UNKNOWN] || (any && counts[WAIT_OVERDUE]) ||
             has_long_transfer(builder))
        graph->flags.items[rank] |= NODE_UNSURE;
}

// Gives a rank what the one before it has, shifted by one.
static void repeat_rank(struct wait_graph *graph, uint32_t rank) {
    for (uint32_t i = graph->first.items[rank - 1]; i < graph->first.items[rank]; i++) {
        struct edge edge = graph->edges.items[i];
        edge.to++;
        *ARRAY_ADD(graph->edges) = edge;
    }
    size_t end = graph->overdue.count, begin = end;
    while (begin && graph->overdue.items[begin - 1].rank == rank - 1)
        begin--;
    for (; begin < end; begin++) {
        uint32_t entry = graph->overdue.items[begin].entry;
        *ARRAY_ADD(graph->overdue) = (struct overdue_wait){rank, entry};
    }
    graph->flags.items[rank] = graph->flags.items[rank - 1];
}

// The ranks that a chain of waits outside MPI leads to.
struct owners {
    rankset *ranks;
    enum edge_kind kind;
    bool is_sure;
};

static struct owners find_owners(const struct report *report, const struct os_wait *wait) {
    enum { OWNER_LIMIT = 64 };
    const struct os_step *last = os_wait_last(wait);
    if (last->owner == OWNER_RANK && last->owner_number < report->size)
        return (struct owners){rankset_range(last->owner_number, last->owner_number + 1),
                               last->kind == OS_WAIT_FILE_LOCK ? EDGE_FILE_LOCK : EDGE_OTHER_END,
                               wait->closed && last->link == LINK_KNOWN};
    if (last->kind != OS_WAIT_FILE_LOCK || last->owner == OWNER_STEP)
        return (struct owners){0};
    AUTO(lock_holders_release) struct lock_holders holders = os_lock_holders(report, &last->lock);
    struct owners owners = {NULL, EDGE_FILE_LOCK, wait->closed && holders.firm};
    unsigned count = 0;
    RANKSET_EACH (rank, holders.firm ? holders.firm : holders.ranks)
        if (count++ < OWNER_LIMIT)
            rankset_add(&owners.ranks, rank);
    return owners;
}

static void connect_to_owners(struct wait_graph *graph, uint32_t rank, uint32_t chain,
                              const struct owners *owners) {
    size_t before = graph->edges.count;
    RANKSET_EACH (owner, owners->ranks)
        if (owner != rank)
            *ARRAY_ADD(graph->edges) = (struct edge){owner, chain, owners->kind};
    if (graph->edges.count > before)
        graph->flags.items[rank] |= NODE_NEEDS_ALL | (owners->is_sure ? 0 : NODE_UNSURE);
}

static void connect_ranks(struct graph_builder *builder) {
    struct wait_graph *graph = builder->graph;
    os_wait_list chains = graph->report->os_waits;
    AUTO_FREE struct owners *owners = NEW(struct owners, chains.count);
    AUTO_FREE uint32_t *chain_of = NEW(uint32_t, graph->ranks); // an index, plus 1
    for (size_t i = 0; i < chains.count; i++) {
        if (chains.items[i].origin == ORIGIN_RANK)
            owners[i] = find_owners(graph->report, &chains.items[i]);
        RANKSET_EACH (rank, owners[i].ranks ? chains.items[i].ranks : NULL)
            chain_of[rank] = i + 1;
    }
    *ARRAY_ADD(graph->first) = 0;
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        if (chain_of[rank] && !node_is(graph, rank, NODE_HALTED | NODE_WAITS))
            connect_to_owners(graph, rank, chain_of[rank] - 1, &owners[chain_of[rank] - 1]);
        else if (matching_repeats(&graph->matching, rank) && node_is(graph, rank, NODE_WAITS))
            repeat_rank(graph, rank);
        else
            connect_rank(builder, rank);
        *ARRAY_ADD(graph->first) = graph->edges.count;
    }
    for (size_t i = 0; i < chains.count; i++)
        rankset_release(&owners[i].ranks);
}

// A member that is not on record might be the one that lets the others go on.
static void connect_group(struct wait_graph *graph, const struct group_node *group) {
    RANKSET_EACH (rank, group->collective.absent)
        *ARRAY_ADD(graph->edges) = (struct edge){.to = rank, .kind = EDGE_MEMBER};
    *ARRAY_ADD(graph->flags) = group->needs_all                                 ? NODE_NEEDS_ALL
                               : collective_has_all_members(&group->collective) ? 0
                                                                                : NODE_UNSURE;
}

// Counts are kept two places up, so that filling in leaves the start of each node's sources.
static void index_sources(struct wait_graph *graph) {
    uint32_t *first = graph->first_source = NEW(uint32_t, graph->nodes + 2);
    graph->sources = NEW(uint32_t, graph->edges.count);
    ARRAY_EACH (edge, graph->edges)
        first[edge->to + 2]++;
    for (uint32_t node = 0; node < graph->nodes; node++)
        first[node + 2] += first[node + 1];
    for (uint32_t node = 0; node < graph->nodes; node++)
        EDGES_EACH (edge, graph, node)
            graph->sources[first[edge->to + 1]++] = node;
}

void wait_graph_init(struct wait_graph *graph, const struct report *report, const rankset *halted) {
    *graph = (struct wait_graph){.report = report};
    if (!report->records.count && !report->os_waits.count)
        return;
    graph->ranks = graph->nodes = report->size;
    struct graph_builder builder = {.graph = graph};
    matching_init(&graph->matching, report, halted);
    flag_ranks(graph, halted);
    connect_ranks(&builder);
    AUTO_FREE bool *is_used = NEW(bool, graph->nodes);
    ARRAY_EACH (edge, graph->edges)
        is_used[edge->to] = true;
    ARRAY_EACH (group, graph->groups) {
        if (is_used[graph->flags.count])
            connect_group(graph, group);
        else
            *ARRAY_ADD(graph->flags) = 0;
        *ARRAY_ADD(graph->first) = graph->edges.count;
    }
    index_sources(graph);
    hash_index_release(&builder.groups);
    free(builder.candidates);
}

void wait_graph_release(struct wait_graph *graph) {
    ARRAY_EACH (group, graph->groups)
        collective_release(&group->collective);
    matching_release(&graph->matching);
    free(graph->groups.items);
    free(graph->edges.items);
    free(graph->first.items);
    free(graph->flags.items);
    free(graph->overdue.items);
    free(graph->first_source);
    free(graph->sources);
}

bool *wait_graph_reaching(const struct wait_graph *graph, const rankset *ranks) {
    bool *reaches = NEW(bool, graph->nodes);
    AUTO_FREE uint32_t *queue = NEW(uint32_t, graph->nodes);
    uint32_t count = 0;
    RANKSET_EACH (rank, graph->ranks ? ranks : NULL) {
        reaches[rank] = true;
        queue[count++] = rank;
    }
    for (uint32_t at = 0; at < count; at++)
        SOURCES_EACH (source, graph, queue[at])
            if (!reaches[*source]) {
                reaches[*source] = true;
                queue[count++] = *source;
            }
    return reaches;
}
