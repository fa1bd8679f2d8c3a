#include "tree-merge/analysis/profile/culprits.h"

// A rank waits for a peer, or for any rank, if that takes this part of its waiting.
#define LEAST_PART 0.1
#define NONE SIZE_MAX

static double run_time(const struct report *report) {
    return (double)profile_samples(&report->profile) * (double)report->profile.interval /
           MAX(rankset_count(report->flags[RANK_PROFILED]), 1);
}

static size_t index_of(const struct report *report, uint32_t rank) {
    const struct process *process = report_process(report, rank);
    return process ? (size_t)(process - report->processes.items) : NONE;
}

// Its waiting in collectives, and for ranks that the report does not list.
static double waited_for_any(const struct report *report, const struct process *process) {
    double time = (double)process->time.waited;
    for (size_t i = 0; i < WAITED_PEER_LIMIT; i++)
        if (process->time.peers[i].time && report_process(report, process->time.peers[i].rank))
            time -= (double)process->time.peers[i].time;
    return MAX(time, 0);
}

// Release 0.1.0 kept only samples.
static struct delay_node node_of(const struct report *report, const struct process *process,
                                 double run) {
    const struct rank_time *time = &process->time;
    double work = (double)time->work, waited = (double)time->waited,
           untimed = (double)time->untimed;
    if (!time->work && !time->waited && !time->untimed) {
        work = (double)(process->samples[AREA_USER] + process->samples[AREA_OTHER]) *
               (double)report->profile.interval;
        untimed = (double)process->samples[AREA_MPI] * (double)report->profile.interval;
    }
    return (struct delay_node){process->rank, work / run, waited / run, untimed / run, NONE, NONE};
}

struct edge {
    size_t peer, waiter; // NONE for any peer
};
typedef ARRAY(struct edge) edge_list;

static int order_edges(const void *left, const void *right) {
    const struct edge *a = left, *b = right;
    return a->peer != b->peer ? ORDER(a->peer, b->peer) : ORDER(a->waiter, b->waiter);
}

// Time in MPI that the recorder has not seen, as in MPI_Finalize, may be a wait for any rank.
static edge_list list_edges(const struct delay_graph *graph, double run) {
    const struct report *report = graph->report;
    edge_list edges = {0};
    for (size_t i = 0; i < graph->count; i++) {
        const struct process *process = &report->processes.items[i];
        const struct waited_peer *peers = process->time.peers;
        double untimed = graph->nodes[i].untimed * run;
        double least = LEAST_PART * ((double)process->time.waited + untimed);
        for (const struct waited_peer *peer = peers; peer < peers + WAITED_PEER_LIMIT; peer++)
            if ((double)peer->time > least && index_of(report, peer->rank) != NONE)
                *ARRAY_ADD(edges) = (struct edge){index_of(report, peer->rank), i};
        if (waited_for_any(report, process) + untimed > least)
            *ARRAY_ADD(edges) = (struct edge){NONE, i};
    }
    ARRAY_SORT(edges, order_edges);
    return edges;
}

static size_t first_edge(const edge_list *edges, size_t peer) {
    size_t low = 0;
    for (size_t high = edges->count; low < high;)
        if (edges->items[(low + high) / 2].peer < peer)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low;
}

// A search from a root against the edges.
struct search {
    struct delay_node *nodes;
    const edge_list *edges;
    size_t *queue, done, end;
};

static void reach_waiters(struct search *search, size_t peer, size_t next, size_t root) {
    const edge_list *edges = search->edges;
    for (size_t at = first_edge(edges, peer); at < edges->count && edges->items[at].peer == peer;
         at++) {
        struct delay_node *waiter = &search->nodes[edges->items[at].waiter];
        if (waiter->root != NONE)
            continue;
        waiter->root = root;
        waiter->next = next;
        search->queue[search->end++] = edges->items[at].waiter;
    }
}

static void spread(struct search *search, size_t root) {
    for (; search->done < search->end; search->done++)
        reach_waiters(search, search->queue[search->done], search->queue[search->done], root);
}

static int order_by_work(const void *left, const void *right, void *nodes) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const struct delay_node *node = nodes;
    return node[a].work != node[b].work ? ORDER(node[b].work, node[a].work) : ORDER(a, b);
}

// Each rank's part of the waiting in the collectives that were timed one by one.
static double *blame_for_collectives(const struct delay_graph *graph) {
    double *parts = NEW(double, graph->count), all = 0;
    ARRAY_EACH (measure, graph->report->profile.measures) {
        const struct weight *weight = &measure->weight;
        size_t last = measure->kind == MEASURE_INSTANCE && weight->ranks == measure->count
                          ? index_of(graph->report, weight->min_rank)
                          : NONE;
        double waiting = (double)weight->sum - (double)weight->min * weight->ranks;
        if (last != NONE && waiting > 0) {
            parts[last] += waiting;
            all += waiting;
        }
    }
    for (size_t i = 0; all > 0 && i < graph->count; i++)
        parts[i] /= all;
    return parts;
}

static size_t index_of_most(const double *amounts, size_t count) {
    size_t most = 0;
    for (size_t i = 1; i < count; i++)
        most = amounts[i] > amounts[most] ? i : most;
    return most;
}

// Ranks that wait for any rank get `hub` for their root, by way of `last`; or with NONE, no root.
static void assign_roots(struct delay_graph *graph, const edge_list *edges, const size_t *order,
                         size_t hub, size_t last) {
    AUTO_FREE size_t *queue = NEW(size_t, graph->count);
    struct search search = {graph->nodes, edges, queue};
    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i].root = NONE;
    for (const size_t *root = order; root < order + graph->count; root++) {
        if (graph->nodes[*root].root == NONE)
            graph->nodes[*root].root = graph->nodes[*root].next = queue[search.end++] = *root;
        spread(&search, *root);
        if (*root == hub)
            reach_waiters(&search, NONE, last, hub);
        spread(&search, *root);
    }
}

// In collectives, ranks wait for the one that comes last, and so for its root. Where that tells
// nothing, it is the busiest rank of all that holds them up.
static void find_roots(struct delay_graph *graph, double run, double mean_work) {
    edge_list edges = list_edges(graph, run);
    AUTO_FREE size_t *order = NEW(size_t, graph->count);
    AUTO_FREE double *parts = blame_for_collectives(graph);
    double timed = 0, untimed = 0;
    for (size_t i = 0; i < graph->count; i++) {
        order[i] = i;
        timed += waited_for_any(graph->report, &graph->report->processes.items[i]) / run;
        untimed += graph->nodes[i].untimed;
    }
    qsort_r(order, graph->count, sizeof *order, order_by_work, graph->nodes);
    assign_roots(graph, &edges, order, NONE, NONE);
    size_t last = index_of_most(parts, graph->count), hub = graph->nodes[last].root;
    bool tells = parts[last] > 0.5 && timed > untimed && graph->nodes[hub].work > mean_work;
    assign_roots(graph, &edges, order, tells ? hub : order[0], tells ? last : order[0]);
    free(edges.items);
}

// Among N like ranks, the one that is seen at work most often lies about sqrt(2 ln N) standard
// deviations above the mean by chance. This asks for a little more.
static bool is_beyond_chance(const struct delay_graph *graph, double work) {
    const struct profile *profile = &graph->report->profile;
    double looks = profile->looks ? (double)profile->looks
                                  : run_time(graph->report) / (double)profile->interval;
    double variance = work * (1 - work) / looks, surplus = graph->for_more_work;
    return surplus * surplus >
           variance *
               (4 +
                1.4 * (31 - __builtin_clz(rankset_count(graph->report->flags[RANK_PROFILED]) | 1)));
}

// The report of a very large job lists only some ranks, and those are no fair sample.
static const struct weight *work_of_unlisted(const struct report *report) {
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind == MEASURE_WORK && measure->weight.ranks > report->processes.count)
            return &measure->weight;
    return NULL;
}

static void set_surplus(struct delay_graph *graph, double mean) {
    for (size_t i = 0; i < graph->count; i++)
        graph->nodes[i].surplus *= graph->for_more_work > 0 ? mean / graph->for_more_work : 0;
    graph->for_more_work = graph->for_more_work > 0 ? mean : 0;
}

void delay_graph_init(struct delay_graph *graph, const struct report *report) {
    double run = run_time(report), work = 0;
    size_t count = report->processes.count;
    bool is_timed = true;
    *graph = (struct delay_graph){report, count, NEW(struct delay_node, count)};
    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        graph->nodes[i] = node_of(report, &report->processes.items[i], run);
        work += graph->nodes[i].work / (double)count;
        is_timed &= report->processes.items[i].time.is_timed;
    }
    const struct weight *all = work_of_unlisted(report);
    work = all ? (double)all->sum / all->ranks / run : work;
    find_roots(graph, run, work);
    for (struct delay_node *node = graph->nodes; node < graph->nodes + count; node++) {
        node->surplus =
            MIN(graph->nodes[node->root].work - node->work, node->waited + node->untimed);
        graph->for_more_work += node->surplus / (double)count;
    }
    if (all)
        set_surplus(graph, MAX((double)all->max / run - work, 0));
    if (is_timed || is_beyond_chance(graph, work))
        return;
    graph->may_be_chance = graph->for_more_work >= 0.05;
    set_surplus(graph, 0);
}

void delay_graph_release(struct delay_graph *graph) {
    memory_release(&graph->nodes);
}

// Ranks may have equal work and still wait, if they work in turn. Then the peer itself is the
// cause, for as long as it works.
static void charge_the_rest(const struct delay_graph *graph, double kept, double *charged) {
    const struct report *report = graph->report;
    AUTO_FREE double *parts = blame_for_collectives(graph);
    double for_any = 0;
    for (size_t i = 0; i < graph->count; i++) {
        const struct rank_time *time = &report->processes.items[i].time;
        double rest = (graph->nodes[i].waited - graph->nodes[i].surplus) * kept;
        if (rest <= 0)
            continue;
        for_any +=
            rest * waited_for_any(report, &report->processes.items[i]) / (double)time->waited;
        for (const struct waited_peer *peer = time->peers; peer < time->peers + WAITED_PEER_LIMIT;
             peer++) {
            size_t at = peer->time ? index_of(report, peer->rank) : NONE;
            if (at != NONE)
                charged[at] +=
                    MIN(rest * (double)peer->time / (double)time->waited, graph->nodes[at].work);
        }
    }
    for (size_t i = 0; i < graph->count; i++)
        charged[i] += MIN(for_any * parts[i], graph->nodes[i].work * (double)graph->count);
}

// Those that have nearly as much work as the root are as much to blame.
static void find_busiest(const struct delay_graph *graph, size_t root, struct culprits *culprits) {
    const struct delay_node *nodes = graph->nodes, *end = nodes + graph->count;
    double least = nodes[root].work, run = run_time(graph->report), others = 0;
    for (const struct delay_node *node = nodes; node < end; node++)
        least = MIN(least, node->work);
    for (const struct delay_node *node = nodes; node < end; node++)
        if (node->work <= nodes[root].work &&
            node->work >= nodes[root].work - 0.15 * (nodes[root].work - least))
            rankset_add(&culprits->ranks, node->rank);
        else
            others += node->work;
    culprits->have_more_work = true;
    culprits->work = nodes[root].work * run;
    culprits->others_work =
        others * run / (double)MAX(graph->count - rankset_count(culprits->ranks), 1);
    const struct weight *all = work_of_unlisted(graph->report);
    culprits->others_work = all ? (double)all->sum / all->ranks : culprits->others_work;
    AUTO_FREE bool *passes_on = NEW(bool, graph->count);
    for (const struct delay_node *node = nodes; node < end; node++)
        passes_on[node->next] |= node->surplus > 0 && !rankset_has(culprits->ranks, node->rank) &&
                                 rankset_has(culprits->ranks, nodes[node->root].rank);
    for (size_t i = 0; i < graph->count; i++)
        if (passes_on[i] && !rankset_has(culprits->ranks, nodes[i].rank))
            rankset_add(&culprits->through, nodes[i].rank);
}

struct culprits culprits_find(const struct delay_graph *graph, double kept, double waiting) {
    struct culprits culprits = {.may_be_chance = graph->may_be_chance};
    size_t count = graph->count;
    AUTO_FREE double *by_work = NEW(double, count), *by_turns = NEW(double, count);
    for (size_t i = 0; i < count; i++)
        by_work[graph->nodes[i].root] += graph->nodes[i].surplus;
    charge_the_rest(graph, kept, by_turns);
    size_t root = index_of_most(by_work, count), peer = index_of_most(by_turns, count);
    double notable = MAX(waiting / 4, 0.02) * (double)count;
    if (count < 2)
        return culprits;
    if (graph->for_more_work * (double)count >= notable) {
        find_busiest(graph, root, &culprits);
    } else {
        for (size_t i = 0; i < count; i++)
            if (by_turns[i] >= notable && by_turns[i] >= by_turns[peer] / 2)
                rankset_add(&culprits.ranks, graph->nodes[i].rank);
    }
    for (size_t i = 0; i < count; i++)
        if (rankset_has(culprits.ranks, graph->nodes[i].rank))
            culprits.share += (by_work[i] + by_turns[i]) / (double)count;
    culprits.share = MIN(culprits.share, waiting);
    return culprits;
}

void culprits_release(struct culprits *culprits) {
    rankset_release(&culprits->ranks);
    rankset_release(&culprits->through);
}
