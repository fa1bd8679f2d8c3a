// Explains each knot of the wait-for graph, and chooses the ranks to blame for it.
#include "tree-merge/analysis/hang/causes.h"
#include "tree-merge/analysis/hang/knots.h"
#include "tree-merge/model/intern.h"

#define EITHER_SIDE "either side may be at fault"
#define ANY_SENDER "any rank might have been meant to send"

struct knot {
    struct inquiry *inquiry;
    const struct wait_graph *graph;
    const struct knots *knots;
    uint32_t id;
    rankset *ranks;
    rankset *ring; // those in a cycle that passes through no collective
    bool is_certain;
};

static bool is_inside(const struct knot *knot, const struct edge *edge) {
    return edge->kind != EDGE_PROGRESS && knot->knots->knot[edge->to] == knot->id;
}

#define KNOT_EDGES_EACH(edge, knot, node) \
    EDGES_EACH (edge, (knot)->graph, node) \
        if (is_inside(knot, edge))

// Some ranks are in a collective, and the rest wait for them elsewhere.
struct split {
    const struct comm_record *join;
    uint32_t size, reached; // how many members it has, and how many are in it or past it
    rankset *waiters;       // in the collective
    rankset *stragglers;    // not in it, and waiting for one that is
    rankset *absent;        // those of the knot that have not reached it
    rankset *awaited;       // whom they wait for by name
    bool for_holders, in_collectives, for_anyone;
};

static void split_release(struct split *split) {
    rankset_release(&split->waiters);
    rankset_release(&split->stragglers);
    rankset_release(&split->absent);
    rankset_release(&split->awaited);
}

static struct split split_at(const struct report *report, const struct comm_record *join) {
    AUTO(collective_release)
    struct collective collective = collective_find(report, join->comm, join->number);
    uint32_t reached = rankset_count(collective.members) - rankset_count(collective.absent);
    return (struct split){join, MAX(collective.size, reached), reached,
                          collective_waiters(report, join->comm, join->number)};
}

static bool is_early_finish(const struct split *split) {
    return record_is_finalize(split->join) && 2 * split->reached < split->size;
}

// It needs fewer ranks to be wrong. Or else members have got through it, and so show that it comes
// first.
static bool is_likelier(const struct split *a, const struct split *b) {
    int order = ORDER(MIN(b->reached, b->size - b->reached), MIN(a->reached, a->size - a->reached));
    order = order ? order : ORDER(a->reached, b->reached);
    order = order ? order : ORDER(is_early_finish(a), is_early_finish(b));
    return order ? order > 0 : rankset_count(a->waiters) < rankset_count(b->waiters);
}

static void choose_collective(const struct knot *knot, struct split *split) {
    enum { COMPARED_LIMIT = 64 };
    const struct comm_record *last = NULL;
    uint32_t compared = 0;
    RANKSET_EACH (rank, knot->ranks)
        KNOT_EDGES_EACH (edge, knot, rank) {
            const struct comm_record *join = edge_record(knot->graph, edge);
            if (edge->kind != EDGE_COLLECTIVE || join == last || compared++ > COMPARED_LIMIT)
                continue;
            last = join;
            AUTO(split_release) struct split other = split_at(knot->graph->report, join);
            if (split->join && !is_likelier(&other, split))
                continue;
            split_release(split);
            *split = other;
            other.waiters = NULL;
        }
}

static bool leads_to(const struct wait_graph *graph, const struct edge *edge,
                     const rankset *ranks) {
    return edge->to < graph->ranks ? rankset_has(ranks, edge->to)
                                   : rankset_meets(node_collective(graph, edge->to)->absent, ranks);
}

// If a straggler's own collective has half of its members, the other half may as well be wrong.
static void note_even_split(const struct knot *knot, uint32_t rank, const struct comm_record *join,
                            struct split *split) {
    if (rank != rankset_first(split->stragglers))
        return;
    AUTO(collective_release)
    struct collective own = collective_find(knot->graph->report, join->comm, join->number);
    AUTO_RANKSET rankset *rivals = rankset_intersection(own.absent, split->waiters);
    if (2 * rankset_count(own.absent) == own.size)
        rankset_join(&split->awaited, rivals);
}

// Libraries build collectives from messages, as mpi4py does to reduce Python's objects. The rank's
// peer there is no more to blame than any other.
static bool has_called_reduction(const struct knot *knot, uint32_t rank) {
    const struct equivalence_class *class = inquiry_class(knot->inquiry, rank);
    const char *method = class && class->callee ? strrchr(class->callee, '.') : NULL;
    return method && text_among(method + 1, "reduce allreduce scan exscan");
}

static void find_stragglers(const struct knot *knot, struct split *split) {
    AUTO(collective_release)
    struct collective collective =
        collective_find(knot->graph->report, split->join->comm, split->join->number);
    AUTO_RANKSET rankset *outside = rankset_difference(knot->ranks, split->waiters);
    split->absent = rankset_intersection(collective.absent, knot->ranks);
    RANKSET_EACH (rank, outside)
        KNOT_EDGES_EACH (edge, knot, rank) {
            if (!leads_to(knot->graph, edge, split->waiters))
                continue;
            rankset_add(&split->stragglers, rank);
            split->for_holders |= edge_leads_to_holder(edge);
            split->in_collectives |= edge->kind == EDGE_COLLECTIVE;
            if (edge->kind == EDGE_COLLECTIVE) {
                note_even_split(knot, rank, edge_record(knot->graph, edge), split);
                continue;
            }
            // A rank that was wrongly named as the remote leader had no say in that.
            if (edge_record(knot->graph, edge)->kind == RECORD_LEADER ||
                has_called_reduction(knot, rank))
                continue;
            if (edge->to < knot->graph->ranks)
                rankset_add(&split->awaited, edge->to);
            else
                split->for_anyone = true;
        }
}

static bool has_left_messages(const struct wait_graph *graph, uint32_t rank) {
    ENTRIES_EACH (entry, &graph->matching, rank)
        if (matching_is_left_over(&graph->matching, entry))
            return true;
    return false;
}

// One rank has gone to the collective too soon if that explains two things, which otherwise take
// two mistakes: several wait for it, or it has neither sent nor received its messages. The latter
// is also how it looks if the other has skipped the collective, unless that is MPI_Finalize.
static bool has_gone_ahead(const struct knot *knot, const struct split *split) {
    if (rankset_count(split->awaited) != 1)
        return false;
    bool owes_message = false;
    KNOT_EDGES_EACH (edge, knot, rankset_first(split->stragglers))
        owes_message |= edge_record(knot->graph, edge)->kind == RECORD_RECEIVE;
    return rankset_count(split->stragglers) > 1 ||
           (owes_message && record_is_finalize(split->join) &&
            has_left_messages(knot->graph, rankset_first(split->awaited)));
}

// A few ranks are in the collective. That may only mean that they were the first to finish.
static void blame_few(const struct knot *knot, const struct split *split, const rankset *inside,
                      struct cause *cause) {
    cause->suspects = rankset_share(inside);
    if (!split->in_collectives && rankset_count(split->stragglers) == 1 &&
        !has_gone_ahead(knot, split))
        rankset_join(&cause->suspects, split->stragglers);
    else if (record_is_finalize(split->join))
        cause->doubt = NULL;
}

// Half of the members or more have reached the collective.
static void blame_stragglers(const struct split *split, const rankset *inside,
                             struct cause *cause) {
    bool is_even = 2 * split->reached == split->size;
    cause->suspects = rankset_share(split->stragglers);
    rankset_join(&cause->suspects, split->awaited);
    if ((is_even && split->in_collectives) || (split->for_anyone && rankset_count(inside) == 1))
        rankset_join(&cause->suspects, inside);
    if (!is_even && split->in_collectives && !split->awaited && !split->for_anyone)
        cause->doubt = NULL;
}

// The side that takes fewer mistakes is wrong. But numbers do not settle who is wrong about a
// message. Members that are through the collective show that it is no mistake itself.
static void blame_split(const struct knot *knot, const struct split *split, struct cause *cause) {
    int majority = ORDER(2 * split->reached, split->size);
    AUTO_RANKSET rankset *inside = rankset_intersection(split->waiters, knot->ranks);
    AUTO(collective_release)
    struct collective collective =
        collective_find(knot->graph->report, split->join->comm, split->join->number);
    AUTO_RANKSET rankset *through = rankset_difference(collective.members, collective.absent);
    cause->doubt = split->for_holders ? NULL : split->for_anyone ? ANY_SENDER : EITHER_SIDE;
    bool is_past = majority > 0 && rankset_meets(through, split->stragglers);
    if (split->for_holders ||
        (!is_past && majority >= 0 && !split->in_collectives && has_gone_ahead(knot, split)))
        cause->suspects = rankset_share(split->awaited);
    else if (is_past)
        cause->suspects = rankset_share(split->absent);
    else if (majority < 0)
        blame_few(knot, split, inside, cause);
    else
        blame_stragglers(split, inside, cause);
    if (cause->doubt && split->absent && !rankset_meets(split->absent, split->stragglers))
        rankset_join(&cause->suspects, split->absent);
}

static uint32_t next_in_ring(const struct knot *knot, uint32_t node) {
    EDGES_EACH (edge, knot->graph, node)
        if (edge->kind == EDGE_MESSAGE || edge_leads_to_holder(edge))
            if (edge->to < knot->graph->ranks && rankset_has(knot->ring, edge->to))
                return edge->to;
    return RANK_LIMIT;
}

// "0 -> 1 -> ... -> 5 -> 0", if the ranks of the ring wait for each other in turn; else NULL.
static const char *ring_order(const struct knot *knot) {
    enum { SHOWN = 4 };
    uint32_t first = rankset_first(knot->ring), count = rankset_count(knot->ring), rank = first;
    AUTO(buffer_release) struct buffer text = {0};
    for (uint32_t position = 0; position < count; position++) {
        if (rank == RANK_LIMIT || (position && rank == first))
            return NULL;
        if (count <= SHOWN || position < 2 || position + 1 == count)
            buffer_format(&text, "%u -> ", rank);
        else if (position == 2)
            buffer_add(&text, "... -> ");
        rank = next_in_ring(knot, rank);
    }
    return rank == first ? intern_format("%s%u", text.data, first) : NULL;
}

static void blame_ring(const struct knot *knot, struct cause *cause) {
    cause->suspects = rankset_share(knot->ring ? knot->ring : knot->ranks);
    RANKSET_EACH (rank, cause->suspects)
        KNOT_EDGES_EACH (edge, knot, rank)
            if (edge->to >= knot->graph->ranks && edge->kind == EDGE_MESSAGE)
                cause->doubt = ANY_SENDER;
}

// A message that nearly matches shows where in the knot the mistake is: at one of its two ends.
// Returns those ends. The claims go to `hints`, since they come after those on the waits.
static rankset *find_near_misses(const struct knot *knot, const rankset *involved,
                                 struct cause *hints) {
    enum { NAMED = 2, SEARCHED = 6 };
    rankset *ends = NULL;
    unsigned searched = 0;
    for (int only_close = 1; only_close >= 0 && !ends; only_close--)
        RANKSET_EACH (rank, involved)
            KNOT_EDGES_EACH (edge, knot, rank) {
                if (edge->kind != EDGE_MESSAGE || hints->claims.count >= NAMED ||
                    (only_close ? !near_miss_is_close(knot->graph, rank, edge)
                                : searched++ >= SEARCHED))
                    continue;
                struct near_miss miss = near_miss_claim(knot->inquiry, rank, edge, hints);
                if (!miss.is_found)
                    continue;
                rankset_add(&ends, rank);
                rankset_add(&ends, miss.accomplice);
                if (miss.doubt || edge->to >= knot->graph->ranks)
                    hints->doubt = miss.doubt ? miss.doubt : ANY_SENDER;
            }
    return ends;
}

// `involved` are the ranks whose waits are no collectives.
static void claim_knot(const struct knot *knot, const struct split *split, const rankset *involved,
                       struct cause *cause) {
    struct cause hints = {0};
    AUTO_RANKSET rankset *ends = find_near_misses(knot, involved, &hints);
    AUTO_RANKSET rankset *described = rankset_share(knot->ring);
    if (rankset_count(knot->ring) > 1)
        cause_add_claim(cause, (struct claim){CLAIM_CYCLE, rankset_share(knot->ring),
                                              .detail = ring_order(knot)});
    if (ends && rankset_count(knot->ring) > 3) {
        rankset_release(&described);
        described = rankset_intersection(ends, knot->ring);
    }
    if (!knot->ring) {
        described = rankset_share(split->stragglers ? split->stragglers : knot->ranks);
        rankset_join(&described, split->waiters);
        rankset_join(&described, ends);
        if (!rankset_meets(split->absent, described))
            rankset_join(&described, split->absent);
    }
    claim_waits(knot->inquiry, cause, described, knot->ring ? knot->knots->ring : knot->knots->knot,
                knot->ring ? knot->knots->ring[rankset_first(knot->ring)] : knot->id);
    ARRAY_EACH (hint, hints.claims)
        cause_add_claim(cause, *hint);
    free(hints.claims.items);
    if (claim_locked_out_threads(knot->graph->report, cause, involved) && ends)
        hints.doubt = MEANT_FOR_LATER;
    bool has_left_early = split->join && record_is_finalize(split->join) && !cause->doubt &&
                          (rankset_count(split->stragglers) > 2 || !split->for_anyone);
    if (ends && !has_left_early && !split->for_holders) {
        if (!hints.doubt || !split->join || !is_early_finish(split))
            rankset_release(&cause->suspects);
        rankset_join(&cause->suspects, ends);
        const rankset *stuck = split->stragglers ? split->stragglers : involved;
        cause->doubt = hints.doubt                   ? hints.doubt
                       : rankset_covers(ends, stuck) ? NULL
                                                     : MEANT_FOR_LATER;
    }
    if (!ends && split->stragglers && !split->for_holders)
        divergence_explain(knot->graph->report, split->join->comm, split->stragglers,
                           split->waiters, cause);
}

// Ranks that wait for one that is already blamed show only another effect of its mistake.
static bool is_consequence(const struct knot *knot, const struct split *split) {
    ARRAY_EACH (earlier, knot->inquiry->report->causes)
        if (earlier->kind == CAUSE_COLLECTIVE_MISMATCH && split->stragglers &&
            (rankset_covers(earlier->suspects, split->stragglers) ||
             (split->awaited && rankset_covers(earlier->suspects, split->awaited))))
            return true;
    return false;
}

// With `in_full` it has claims too. Returns false if the knot is no cause of its own.
static bool explain_knot(const struct knot *knot, bool in_full, struct cause *cause) {
    AUTO(split_release) struct split split = {0};
    if (!knot->ring)
        choose_collective(knot, &split);
    if (split.join)
        find_stragglers(knot, &split);
    if (is_consequence(knot, &split))
        return false;
    if (split.stragglers)
        blame_split(knot, &split, cause);
    else
        blame_ring(knot, cause);
    AUTO_RANKSET rankset *involved =
        knot->ring ? rankset_share(knot->ring) : rankset_difference(knot->ranks, split.waiters);
    if (in_full)
        claim_knot(knot, &split, involved, cause);
    cause->kind = CAUSE_DEADLOCK;
    cause->certain = knot->is_certain;
    if (!knot->is_certain)
        cause->doubt = rankset_covers(knot->inquiry->settled, knot->ranks) ? UNSURE : UNSETTLED;
    return true;
}

typedef ARRAY(struct knot) knot_list;

// A knot with several rings has as many mistakes, and is listed once for each.
static knot_list list_knots(struct inquiry *inquiry, const struct knots *knots) {
    const struct wait_graph *graph = &inquiry->graph;
    AUTO_FREE uint32_t *position = NEW(uint32_t, 2 * ((size_t)graph->nodes + 1));
    AUTO_FREE bool *has_ring = NEW(bool, graph->nodes + 1);
    knot_list list = {0};
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        has_ring[knots->knot[rank]] |= knots->ring[rank] != 0;
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        uint32_t id = knots->knot[rank], ring = knots->ring[rank];
        if (!id || (has_ring[id] && !ring))
            continue;
        uint32_t *own = &position[ring ? 2 * ring + 1 : 2 * id];
        if (!*own) {
            *ARRAY_ADD(list) = (struct knot){inquiry, graph, knots, id};
            *own = list.count;
        }
        struct knot *knot = &list.items[*own - 1];
        rankset_add(&knot->ranks, rank);
        if (ring)
            rankset_add(&knot->ring, rank);
        knot->is_certain |= knots->is_certain[rank];
    }
    return list;
}

static int order_knots(const void *left, const void *right) {
    const struct knot *a = left, *b = right;
    int order = ORDER(b->is_certain, a->is_certain);
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

// The deadlocks that are not described one by one.
struct remainder {
    struct cause cause;
    rankset_list suspects, ranks;
};

static void add_remainder(struct inquiry *inquiry, struct remainder *rest) {
    size_t count = rest->ranks.count;
    rest->cause.suspects = rankset_take_union(&rest->suspects);
    rankset *ranks = rankset_take_union(&rest->ranks);
    if (!count)
        return;
    cause_add_claim(&rest->cause, (struct claim){CLAIM_CYCLE, ranks, .count = CLAIMED(count)});
    rankset_join(&inquiry->mentioned, ranks);
    *ARRAY_ADD(inquiry->report->causes) = rest->cause;
}

void find_deadlocks(struct inquiry *inquiry) {
    enum { DESCRIBED = 3 };
    AUTO(knots_release) struct knots knots;
    knots_find(&knots, &inquiry->graph, inquiry->settled);
    knot_list list = list_knots(inquiry, &knots);
    struct remainder rest = {{CAUSE_DEADLOCK, .certain = true}};
    rankset_list held = {0};
    size_t described = 0, limit = list.count > DESCRIBED ? 1 : DESCRIBED;
    ARRAY_SORT(list, order_knots);
    ARRAY_EACH (knot, list) {
        struct cause cause = {0};
        bool is_cause = explain_knot(knot, described < limit, &cause);
        if (is_cause && described++ < limit) {
            *ARRAY_ADD(inquiry->report->causes) = cause;
        } else if (is_cause) {
            *ARRAY_ADD(rest.suspects) = cause.suspects;
            *ARRAY_ADD(rest.ranks) = rankset_share(knot->ranks);
            rest.cause.certain &= cause.certain;
            rest.cause.doubt = cause.doubt ? cause.doubt : rest.cause.doubt;
        }
        *ARRAY_ADD(held) = knot->ranks;
        rankset_release(&knot->ring);
    }
    add_remainder(inquiry, &rest);
    AUTO_RANKSET rankset *all = rankset_take_union(&held);
    rankset_join(&inquiry->explained, all);
    free(list.items);
}
