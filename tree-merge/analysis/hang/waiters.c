// Describes what ranks wait for, in as few claims as will do.
#include "tree-merge/analysis/hang/causes.h"

// Ranks that wait in the same way. Their claim has the tag and the size only if they share them.
struct waiter_group {
    struct claim claim;
    ARRAY(uint32_t) peers;
};
typedef ARRAY(struct waiter_group) group_list;

void claim_set_wait(const struct inquiry *inquiry, struct claim *claim, uint32_t rank,
                    const struct comm_record *record) {
    const struct equivalence_class *class = inquiry_class(inquiry, rank);
    claim->call = (struct claimed_call){record->call, record->site, record->function};
    claim->started = (struct claimed_call){record->started.name, record->started.site};
    if (class && class->in_mpi && class->site && !record->among_threads &&
        (class->callee || !record->site)) {
        claim->call.site = class->site;
        claim->call.function = class->function;
        claim->callee = class->callee;
    }
}

static enum claim_kind kind_of_wait(const struct wait_graph *graph, const struct edge *edge) {
    if (edge_is_outside_mpi(edge))
        return edge->kind == EDGE_FILE_LOCK ? CLAIM_WAITS_FOR_FILE_LOCK : CLAIM_OS_WAIT;
    const struct queue_entry *entry = edge_entry(graph, edge);
    enum record_kind kind = edge_record(graph, edge)->kind;
    if (edge->kind == EDGE_WINDOW_LOCK)
        return CLAIM_WAITS_FOR_WINDOW_LOCK;
    if (edge->kind == EDGE_COLLECTIVE)
        return CLAIM_WAITS_IN_COLLECTIVE;
    if (edge->kind == EDGE_MESSAGE && kind == RECORD_LEADER)
        return CLAIM_WAITS_FOR_LEADER;
    if (edge->kind != EDGE_MESSAGE || entry->state != MATCH_NONE ||
        (entry->contested && !edge_record(graph, edge)->incomplete))
        return CLAIM_WAITS_IN_CALL;
    return kind == RECORD_SEND ? CLAIM_WAITS_FOR_RECEIVE : CLAIM_WAITS_FOR_MESSAGE;
}

static bool is_test(const char *call) {
    return call && text_among(call, "MPI_Test* MPI_Iprobe MPI_Improbe MPI_Request_get_status");
}

static struct claim describe_wait(const struct inquiry *inquiry, uint32_t rank,
                                  const struct edge *edge) {
    const struct comm_record *record = edge_record(&inquiry->graph, edge);
    struct claim claim = {kind_of_wait(&inquiry->graph, edge), .comm = record->comm,
                          .polls = record->polls && is_test(record->call)};
    if (edge_is_outside_mpi(edge))
        return os_wait_claim(inquiry->report, claim.kind, edge->entry, NULL);
    claim_set_wait(inquiry, &claim, rank, record);
    if (record->kind == RECORD_SEND || record->kind == RECORD_RECEIVE ||
        record->kind == RECORD_LEADER)
        claim.tag = CLAIMED(record->tag);
    if (record->kind == RECORD_SEND)
        claim.bytes = CLAIMED(record->bytes);
    if (record->kind == RECORD_JOIN)
        claim.number = CLAIMED(record->number);
    if (edge->kind == EDGE_WINDOW_LOCK && record_peer(record, rank) < RANK_LIMIT)
        claim.root = CLAIMED(record_peer(record, rank));
    claim.any_peer = edge->to >= inquiry->graph.ranks && record->kind == RECORD_RECEIVE;
    return claim;
}

static bool are_alike(const struct claim *a, const struct claim *b) {
    return a->kind == b->kind && a->kind != CLAIM_WAITS_FOR_LEADER && a->comm == b->comm &&
           a->any_peer == b->any_peer && a->polls == b->polls && a->object == b->object &&
           a->number.known == b->number.known && a->number.value == b->number.value &&
           a->root.value == b->root.value && a->call.name == b->call.name &&
           a->call.site == b->call.site && a->callee == b->callee &&
           a->started.name == b->started.name && a->started.site == b->started.site;
}

static void keep_if_equal(struct claimed_number *kept, struct claimed_number other) {
    if (kept->value != other.value)
        *kept = (struct claimed_number){0};
}

static void add_waiter(const struct inquiry *inquiry, group_list *groups, uint32_t rank,
                       const struct edge *edge) {
    enum { GROUP_LIMIT = 32 };
    struct claim claim = describe_wait(inquiry, rank, edge);
    struct waiter_group *group = NULL;
    ARRAY_EACH (each, *groups)
        group = are_alike(&each->claim, &claim) ? each : group;
    if (!group && groups->count == GROUP_LIMIT)
        return;
    if (!group)
        (group = ARRAY_ADD(*groups))->claim = claim;
    keep_if_equal(&group->claim.tag, claim.tag);
    keep_if_equal(&group->claim.bytes, claim.bytes);
    rankset_add(&group->claim.ranks, rank);
    if (edge->to < inquiry->graph.ranks)
        *ARRAY_ADD(group->peers) = edge->to;
}

// Threads that wait in other calls than the one that `named` is of.
static void add_other_threads(const struct inquiry *inquiry, group_list *groups, uint32_t rank,
                              const struct edge *named) {
    const struct comm_record *first = edge_record(&inquiry->graph, named);
    EDGES_EACH (edge, &inquiry->graph, rank) {
        const struct comm_record *other = edge_record(&inquiry->graph, edge);
        if (other->call != first->call || other->site != first->site)
            add_waiter(inquiry, groups, rank, edge);
    }
}

// A receive says more than a send, and a named peer more than any.
static const struct edge *choose_edge(const struct wait_graph *graph, uint32_t rank,
                                      const uint32_t *sets, uint32_t set) {
    const struct edge *best = NULL;
    int best_score = 0;
    EDGES_EACH (edge, graph, rank) {
        if (sets[edge->to] != set)
            continue;
        int score = 1 + (edge->to < graph->ranks) +
                    2 * (edge_record(graph, edge)->kind == RECORD_RECEIVE) +
                    4 * (kind_of_wait(graph, edge) != CLAIM_WAITS_IN_CALL) +
                    8 * near_miss_is_close(graph, rank, edge);
        best = score > best_score ? edge : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

static int order_numbers(const void *left, const void *right) {
    return ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

// Collectives come last, since most ranks end up in one whatever is wrong.
static int order_groups(const void *left, const void *right) {
    const struct claim *a = left, *b = right;
    int order = ORDER(a->kind == CLAIM_WAITS_IN_COLLECTIVE, b->kind == CLAIM_WAITS_IN_COLLECTIVE);
    if (!order && a->kind == CLAIM_WAITS_IN_COLLECTIVE)
        order = ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

static void set_peers(const struct report *report, struct waiter_group *group) {
    struct claim *claim = &group->claim;
    ARRAY_SORT(group->peers, order_numbers);
    if (claim->kind == CLAIM_WAITS_IN_COLLECTIVE) {
        AUTO(collective_release)
        struct collective collective = collective_find(report, claim->comm, claim->number.value);
        claim->peers = rankset_share(collective.absent);
        if (collective.root < report->size && text_among(claim->call.name, "MPI_Intercomm_create"))
            claim->root = CLAIMED(collective.root);
        return;
    }
    ARRAY_EACH (peer, group->peers)
        rankset_add(&claim->peers, *peer);
}

static void claim_holders(const struct report *report, struct claim waiters, struct cause *cause) {
    uint32_t target = waiters.root.known ? waiters.root.value : RANK_LIMIT;
    RECORDS_EACH (lock, &report->records, RECORD_WINDOW_LOCK, waiters.comm) {
        uint32_t holder = rankset_first(waiters.peers);
        if (!rankset_has(lock->ranks, holder) || !window_lock_covers(lock, holder, target))
            continue;
        struct claim *claim = cause_add_claim(
            cause,
            (struct claim){CLAIM_HOLDS_WINDOW_LOCK, rankset_range(holder, holder + 1),
                           .call = {lock->call, lock->site, lock->function}, .comm = lock->comm});
        if (lock->form != PEER_ANY)
            claim->root = CLAIMED(record_peer(lock, holder));
        return;
    }
}

// The last group is always named, since it has the ranks that the others wait for.
static void add_groups(struct inquiry *inquiry, struct cause *cause, group_list groups) {
    enum { NAMED = 4 };
    ARRAY_SORT(groups, order_groups);
    ARRAY_EACH (group, groups) {
        if (group < groups.items + NAMED - 1 || group == groups.items + groups.count - 1) {
            set_peers(inquiry->report, group);
            rankset_join(&inquiry->mentioned, group->claim.ranks);
            cause_add_claim(cause, group->claim);
            if (group->claim.kind == CLAIM_WAITS_FOR_WINDOW_LOCK)
                claim_holders(inquiry->report, group->claim, cause);
            if (group->claim.kind == CLAIM_WAITS_FOR_FILE_LOCK)
                cause_add_claim(cause, (struct claim){CLAIM_HOLDS_FILE_LOCK,
                                                      rankset_share(group->claim.peers),
                                                      .object = group->claim.object});
        } else {
            rankset_release(&group->claim.ranks);
        }
        free(group->peers.items);
    }
    free(groups.items);
}

static bool has_incomplete_record(const struct wait_graph *graph, uint32_t rank,
                                  const struct edge *edge) {
    const struct comm_record *record = edge_record(graph, edge);
    if ((record->kind != RECORD_SEND && record->kind != RECORD_RECEIVE) ||
        edge_entry(graph, edge)->state != MATCH_UNKNOWN)
        return false;
    uint32_t receiver = record->kind == RECORD_SEND ? edge->to : rank;
    ENTRIES_EACH (entry, &graph->matching, receiver)
        if (entry_record(&graph->matching, entry)->kind == RECORD_UNLISTED)
            return true;
    return !graph->matching.is_exact[rank] ||
           (edge->to < graph->ranks && !graph->matching.is_exact[edge->to]);
}

static bool is_sure_of(const struct wait_graph *graph, uint32_t node) {
    return !node_is(graph, node, NODE_UNSURE) &&
           (node_is(graph, node, NODE_NEEDS_ALL) || node_degree(graph, node) == 1);
}

bool claim_waits(struct inquiry *inquiry, struct cause *cause, const rankset *ranks,
                 const uint32_t *sets, uint32_t set) {
    const struct wait_graph *graph = &inquiry->graph;
    group_list groups = {0};
    rankset *incomplete = NULL;
    bool is_sure = false;
    RANKSET_EACH (rank, ranks) {
        const struct edge *edge = choose_edge(graph, rank, sets, set);
        if (!edge)
            continue;
        add_waiter(inquiry, &groups, rank, edge);
        if (edge_record(graph, edge)->among_threads)
            add_other_threads(inquiry, &groups, rank, edge);
        if (has_incomplete_record(graph, rank, edge))
            rankset_add(&incomplete, rank);
        is_sure |= is_sure_of(graph, rank) && rankset_has(inquiry->settled, rank);
    }
    add_groups(inquiry, cause, groups);
    if (incomplete)
        cause_add_claim(cause, (struct claim){CLAIM_INCOMPLETE_RECORD, incomplete});
    return is_sure;
}

bool claim_waiters(struct inquiry *inquiry, struct cause *cause) {
    const struct wait_graph *graph = &inquiry->graph;
    if (!graph->nodes)
        return false;
    AUTO_FREE uint32_t *leads_there = NEW(uint32_t, graph->nodes);
    AUTO_RANKSET rankset *others = rankset_range(0, graph->ranks);
    rankset_remove(&others, cause->suspects);
    rankset_remove(&others, inquiry->mentioned);
    RANKSET_EACH (rank, cause->suspects) {
        leads_there[rank] = true;
        SOURCES_EACH (source, graph, rank)
            leads_there[*source] |= *source >= graph->ranks;
    }
    return claim_waits(inquiry, cause, others, leads_there, true);
}
