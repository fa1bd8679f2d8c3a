#include "tree-merge/analysis/hang/rank_waits.h"

// One wait of one rank.
struct wait {
    struct graph_builder *builder;
    struct wait_graph *graph;
    uint32_t rank;
    const struct queue_entry *entry;
    const struct comm_record *record;
};

static void offer(const struct wait *wait, uint32_t to, enum edge_kind kind,
                  enum likelihood likelihood) {
    struct graph_builder *builder = wait->builder;
    if (builder->count == builder->capacity) {
        builder->capacity = 2 * builder->capacity + 16;
        builder->candidates =
            memory_resize(builder->candidates, builder->capacity, sizeof *builder->candidates);
    }
    builder->candidates[builder->count++] =
        (struct candidate){{to, wait->entry - wait->graph->matching.entries, kind}, likelihood};
}

static void offer_nothing(const struct wait *wait, enum likelihood likelihood) {
    offer(wait, 0, EDGE_PROGRESS, likelihood);
}

static uint32_t group_node(struct graph_builder *builder, uint64_t comm, uint64_t number,
                           bool needs_all) {
    struct wait_graph *graph = builder->graph;
    uint64_t hash = hash_mix(hash_mix(needs_all, comm), number);
    for (size_t cursor = 0, at;
         graph->groups.count && hash_index_next(&builder->groups, hash, &cursor, &at);) {
        const struct group_node *group = &graph->groups.items[at];
        if (group->collective.comm == comm && group->collective.number == number &&
            group->needs_all == needs_all)
            return graph->ranks + at;
    }
    hash_index_add(&builder->groups, hash, graph->groups.count);
    *ARRAY_ADD(graph->groups) =
        (struct group_node){collective_find(graph->report, comm, number), needs_all};
    return graph->nodes++;
}

static bool makes_progress(const struct wait_graph *graph, uint32_t rank) {
    return node_is(graph, rank, NODE_WAITS) && !node_is(graph, rank, NODE_OPAQUE | NODE_HALTED);
}

// Even a message that has its receive may need its other end to be in MPI.
static void list_matched(const struct wait *wait, uint32_t peer) {
    if (peer >= wait->graph->ranks)
        offer_nothing(wait, WAIT_UNKNOWN);
    else if (makes_progress(wait->graph, peer))
        offer(wait, peer, EDGE_PROGRESS, WAIT_OVERDUE);
    else
        offer(wait, peer, EDGE_PROGRESS, WAIT_POSSIBLE);
}

static void list_receive(const struct wait *wait) {
    const struct comm_record *record = wait->record;
    if (wait->entry->state == MATCH_FOUND) {
        const struct comm_record *message = matching_message(&wait->graph->matching, wait->entry);
        if (message)
            list_matched(wait, record_peer(message, wait->rank));
        else
            offer(wait, RANK_LIMIT, EDGE_PROGRESS, WAIT_OVERDUE);
        return;
    }
    uint32_t to = record->form == PEER_ANY ? group_node(wait->builder, record->comm, 0, false)
                                           : record_peer(record, wait->rank);
    bool has_sender = record->form == PEER_ANY ? node_collective(wait->graph, to)->members != NULL
                                               : to < wait->graph->ranks;
    bool is_sure =
        wait->entry->state == MATCH_NONE && (!wait->entry->contested || record->incomplete);
    if (has_sender)
        offer(wait, to, EDGE_MESSAGE, is_sure ? WAIT_SURE : WAIT_DOUBTFUL);
    else
        offer_nothing(wait, WAIT_UNKNOWN);
}

static enum likelihood rate_unmatched_send(const struct comm_record *send) {
    enum { SURELY_EAGER = 256 };
    const char *call = send->started.name ? send->started.name : send->call;
    if (send->incomplete)
        return WAIT_SURE;
    if (text_among(call, "MPI_Issend MPI_Ssend_init"))
        return WAIT_SURE;
    return send->bytes <= SURELY_EAGER || text_among(call, "MPI_Ibsend MPI_Bsend_init")
               ? WAIT_BUFFERED
               : WAIT_POSSIBLE;
}

static void list_send(const struct wait *wait) {
    uint32_t to = record_peer(wait->record, wait->rank);
    enum match_state state = wait->entry->state;
    if (to >= wait->graph->ranks)
        offer_nothing(wait, WAIT_UNKNOWN);
    else if (state == MATCH_FOUND || (state == MATCH_DONE && wait->record->incomplete))
        list_matched(wait, to);
    else if (state != MATCH_DONE)
        offer(wait, to, EDGE_MESSAGE,
              state == MATCH_NONE ? rate_unmatched_send(wait->record) : WAIT_DOUBTFUL);
}

// The leader of a rank that is in MPI_Intercomm_create, or NULL.
static const struct comm_record *leader_record(const struct wait_graph *graph, uint32_t rank) {
    ENTRIES_EACH (entry, &graph->matching, rank)
        if (entry_record(&graph->matching, entry)->kind == RECORD_LEADER)
            return entry_record(&graph->matching, entry);
    return NULL;
}

static void list_leader(const struct wait *wait) {
    uint32_t to = record_peer(wait->record, wait->rank);
    if (to >= wait->graph->ranks) {
        offer_nothing(wait, WAIT_UNKNOWN);
        return;
    }
    const struct comm_record *answer = leader_record(wait->graph, to);
    bool is_answered = answer && record_peer(answer, to) == wait->rank &&
                       answer->comm == wait->record->comm && answer->tag == wait->record->tag;
    offer(wait, to, is_answered ? EDGE_PROGRESS : EDGE_MESSAGE,
          is_answered ? WAIT_POSSIBLE : WAIT_SURE);
}

// Returns false if the rank's neighbours are not on record.
static bool list_neighbours(const struct wait *wait, const struct collective *collective) {
    enum { SEARCHED_LIMIT = 4096 };
    const record_list *records = &wait->graph->report->records;
    bool is_known = false;
    for (enum record_kind kind = RECORD_GIVES; kind <= RECORD_TAKES; kind++) {
        const struct comm_record *end, *at = records_of_comm(records, kind, collective->comm, &end);
        for (at = end - at > SEARCHED_LIMIT ? end : at; at != end; at++) {
            if (at->number != collective->number || !rankset_has(at->ranks, wait->rank))
                continue;
            uint32_t peer = record_peer(at, wait->rank);
            is_known = true;
            if (rankset_has(collective->absent, peer))
                offer(wait, peer, EDGE_COLLECTIVE,
                      kind == RECORD_TAKES && at->bytes ? WAIT_SURE : WAIT_POSSIBLE);
        }
    }
    return is_known;
}

// Members that have reached a collective may have to be in MPI for it to get on.
static void list_full_collective(const struct wait *wait, const struct collective *collective) {
    enum { SEARCHED_LIMIT = 256 };
    if (leader_record(wait->graph, wait->rank))
        return;
    if (collective->root < wait->graph->ranks && leader_record(wait->graph, collective->root)) {
        offer(wait, collective->root, EDGE_COLLECTIVE, WAIT_SURE);
        return;
    }
    size_t before = wait->builder->count;
    bool is_last = record_is_finalize(wait->record); // those that are through it owe nothing more
    RANKSET_EACH (member, collective->size <= SEARCHED_LIMIT ? collective->members : NULL)
        if ((!is_last && !node_is(wait->graph, member, NODE_WAITS)) ||
            node_is(wait->graph, member, NODE_HALTED))
            offer(wait, member, EDGE_PROGRESS, WAIT_POSSIBLE);
    bool should_end = wait->record->started.name && !wait->record->incomplete &&
                      collective_has_all_members(collective);
    if (wait->builder->count == before)
        offer(wait, RANK_LIMIT, EDGE_PROGRESS, should_end ? WAIT_OVERDUE : WAIT_UNKNOWN);
}

static void list_collective(const struct wait *wait) {
    const struct comm_record *record = wait->record;
    if (record->done)
        return;
    uint32_t some = group_node(wait->builder, record->comm, record->number, false);
    struct collective collective = *node_collective(wait->graph, some);
    enum collective_pattern pattern =
        collective.is_inter ? PATTERN_UNKNOWN : collective_pattern(join_call(record));
    bool has_data = record->incomplete || record->bytes || text_ends(join_call(record), "arrier");
    size_t before = wait->builder->count;
    if (pattern == PATTERN_NEIGHBOURS && list_neighbours(wait, &collective)) {
        if (wait->builder->count == before)
            list_full_collective(wait, &collective);
    } else if (!collective.absent) {
        list_full_collective(wait, &collective);
    } else if (has_data && (pattern == PATTERN_ALL ||
                            (pattern == PATTERN_TO_ROOT && collective.root == wait->rank))) {
        offer(wait, group_node(wait->builder, record->comm, record->number, true), EDGE_COLLECTIVE,
              WAIT_SURE);
    } else if (has_data && pattern == PATTERN_FROM_ROOT &&
               rankset_has(collective.absent, collective.root)) {
        offer(wait, collective.root, EDGE_COLLECTIVE, WAIT_SURE);
    } else {
        offer(wait, some, EDGE_COLLECTIVE, record->incomplete ? WAIT_SURE : WAIT_POSSIBLE);
    }
}

bool window_lock_covers(const struct comm_record *lock, uint32_t holder, uint32_t target) {
    return lock->form == PEER_ANY || target == RANK_LIMIT || record_peer(lock, holder) == target;
}

static bool waits_for_target(const struct wait_graph *graph, uint32_t rank, uint64_t window,
                             uint32_t target) {
    ENTRIES_EACH (entry, &graph->matching, rank) {
        const struct comm_record *record = entry_record(&graph->matching, entry);
        if (record->kind == RECORD_TARGET && record->comm == window &&
            window_lock_covers(record, rank, target))
            return true;
    }
    return false;
}

// Of the ranks that have asked for a conflicting lock, those that do not wait for it have it. Where
// MPI grants locks late, one of them at least has.
static void list_holders(const struct wait *wait, const struct comm_record *own) {
    enum { HOLDER_LIMIT = 64 };
    uint32_t target = own->form == PEER_ANY ? record_peer(wait->record, wait->rank)
                                            : record_peer(own, wait->rank);
    size_t limit = wait->builder->count + HOLDER_LIMIT;
    RECORDS_EACH (lock, &wait->graph->report->records, RECORD_WINDOW_LOCK, own->comm) {
        if (!own->exclusive && !lock->exclusive)
            continue;
        AUTO_RANKSET rankset *holders = NULL;
        if (lock->form == PEER_OFFSET && target != RANK_LIMIT) {
            if (rankset_has(lock->ranks, target - lock->peer))
                rankset_add(&holders, target - lock->peer);
        } else if (window_lock_covers(lock, 0, target)) {
            holders = rankset_share(lock->ranks);
        }
        RANKSET_EACH (holder, holders)
            if (wait->builder->count < limit &&
                !waits_for_target(wait->graph, holder, own->comm,
                                  target == RANK_LIMIT ? record_peer(lock, holder) : target))
                offer(wait, holder, EDGE_WINDOW_LOCK, WAIT_POSSIBLE);
    }
}

static void list_target(const struct wait *wait) {
    const struct comm_record *record = wait->record;
    uint32_t target = record_peer(record, wait->rank);
    size_t before = wait->builder->count;
    RECORDS_EACH (own, &wait->graph->report->records, RECORD_WINDOW_LOCK, record->comm)
        if (rankset_has(own->ranks, wait->rank) && window_lock_covers(own, wait->rank, target))
            list_holders(wait, own);
    if (target < wait->graph->ranks && !makes_progress(wait->graph, target))
        offer(wait, target, EDGE_PROGRESS, WAIT_POSSIBLE);
    if (wait->builder->count > before)
        return;
    uint32_t any = record->form == PEER_ANY ? group_node(wait->builder, record->comm, 0, false) : 0;
    if (any && node_collective(wait->graph, any)->members)
        offer(wait, any, EDGE_MESSAGE, WAIT_DOUBTFUL);
    else
        offer_nothing(wait, WAIT_UNKNOWN);
}

static void list_opaque(const struct wait *wait) {
    offer_nothing(wait, WAIT_UNKNOWN);
}

void rank_waits_list(struct graph_builder *builder, uint32_t rank) {
    static void (*const listers[RECORD_KIND_COUNT])(const struct wait *) = {
        [RECORD_SEND] = list_send,       [RECORD_RECEIVE] = list_receive,
        [RECORD_JOIN] = list_collective, [RECORD_TARGET] = list_target,
        [RECORD_LEADER] = list_leader,   [RECORD_OPAQUE] = list_opaque};
    struct wait_graph *graph = builder->graph;
    ENTRIES_EACH (entry, &graph->matching, rank) {
        struct wait wait = {builder, graph, rank, entry, entry_record(&graph->matching, entry)};
        if (listers[wait.record->kind])
            listers[wait.record->kind](&wait);
    }
}
