#include "tree-merge/analysis/hang/knots.h"

// Tarjan's algorithm. It keeps its own stack, since a chain of waits can be as long as the job is
// large.
struct scc_search {
    const struct wait_graph *graph;
    const uint32_t *within; // only edges between nodes with the same number here count, but not 0
    unsigned ignored;       // and none of these kinds, as bits
    uint32_t *order, *low;  // when a node was reached, from 1, and the earliest that it leads to
    uint32_t *component;    // from 1; 0 while the node is open
    uint32_t *next_edge;
    ARRAY(uint32_t) path, open;
    uint32_t reached, components;
};

static void enter(struct scc_search *search, uint32_t node) {
    search->order[node] = search->low[node] = ++search->reached;
    search->next_edge[node] = search->graph->first.items[node];
    search->path.items[search->path.count++] = node;
    search->open.items[search->open.count++] = node;
}

static void leave(struct scc_search *search, uint32_t node) {
    if (--search->path.count) {
        uint32_t parent = search->path.items[search->path.count - 1];
        search->low[parent] = MIN(search->low[parent], search->low[node]);
    }
    if (search->low[node] != search->order[node])
        return;
    search->components++;
    while (!search->component[node])
        search->component[search->open.items[--search->open.count]] = search->components;
}

static void search_from(struct scc_search *search, uint32_t start) {
    for (enter(search, start); search->path.count;) {
        uint32_t node = search->path.items[search->path.count - 1];
        if (search->next_edge[node] == search->graph->first.items[node + 1]) {
            leave(search, node);
            continue;
        }
        const struct edge *edge = &search->graph->edges.items[search->next_edge[node]++];
        if (search->within[edge->to] != search->within[node] || search->ignored >> edge->kind & 1)
            continue;
        if (!search->order[edge->to])
            enter(search, edge->to);
        else if (!search->component[edge->to])
            search->low[node] = MIN(search->low[node], search->order[edge->to]);
    }
}

// Splits each set of `within` into its strongly connected components. The caller frees the result.
static uint32_t *find_components(const struct wait_graph *graph, const uint32_t *within,
                                 unsigned ignored) {
    size_t count = graph->nodes;
    AUTO_FREE uint32_t *room = NEW(uint32_t, 5 * count);
    struct scc_search search = {.graph = graph,
                                .within = within,
                                .ignored = ignored | 1 << EDGE_PROGRESS,
                                .order = room,
                                .low = room + count,
                                .next_edge = room + 2 * count,
                                .path = {room + 3 * count, 0},
                                .open = {room + 4 * count, 0},
                                .component = NEW(uint32_t, count)};
    for (uint32_t node = 0; node < count; node++)
        if (within[node] && !search.order[node])
            search_from(&search, node);
    return search.component;
}

static bool is_held(const struct wait_graph *graph, const uint32_t *sets, uint32_t node) {
    uint32_t inside = 0;
    EDGES_EACH (edge, graph, node) {
        inside += edge->kind != EDGE_PROGRESS && sets[edge->to] == sets[node];
        if (inside && node_is(graph, node, NODE_NEEDS_ALL))
            return true;
    }
    return inside && inside == node_degree(graph, node);
}

// Takes the nodes that could go on out of their sets, and then those that only they have held.
// Returns whether a set has lost some nodes and kept others.
static bool prune(const struct wait_graph *graph, uint32_t *sets) {
    AUTO_FREE uint32_t *former = memory_copy(sets, graph->nodes * sizeof *sets);
    AUTO_FREE uint32_t *queue = NEW(uint32_t, graph->nodes);
    AUTO_FREE uint32_t *inside = NEW(uint32_t, graph->nodes);
    AUTO_FREE bool *has_shrunk = NEW(bool, graph->nodes + 1);
    uint32_t count = 0;
    for (uint32_t node = 0; node < graph->nodes; node++) {
        if (!former[node])
            continue;
        EDGES_EACH (edge, graph, node)
            inside[node] += former[edge->to] == former[node];
        if (!is_held(graph, former, node)) {
            sets[node] = 0;
            queue[count++] = node;
        }
    }
    for (uint32_t at = 0; at < count; at++) {
        has_shrunk[former[queue[at]]] = true;
        SOURCES_EACH (source, graph, queue[at])
            if (sets[*source] == former[queue[at]] &&
                (!--inside[*source] || !node_is(graph, *source, NODE_NEEDS_ALL))) {
                sets[*source] = 0;
                queue[count++] = *source;
            }
    }
    for (uint32_t node = 0; node < graph->nodes; node++)
        if (sets[node] && has_shrunk[sets[node]])
            return true;
    return false;
}

// A component is a cycle if it has two ranks, or a rank that names itself.
static void keep_cycles(const struct wait_graph *graph, uint32_t *sets) {
    AUTO_FREE uint32_t *weights = NEW(uint32_t, graph->nodes + 1);
    for (uint32_t rank = 0; rank < graph->ranks; rank++) {
        weights[sets[rank]]++;
        EDGES_EACH (edge, graph, rank)
            weights[sets[rank]] += edge->to == rank && edge->kind != EDGE_COLLECTIVE;
    }
    for (uint32_t node = 0; node < graph->nodes; node++)
        if (weights[sets[node]] < 2)
            sets[node] = 0;
}

static bool *find_certain(const struct wait_graph *graph, const uint32_t *knot,
                          const rankset *settled) {
    AUTO_FREE uint32_t *sets = NEW(uint32_t, graph->nodes);
    bool *is_certain = NEW(bool, graph->nodes);
    for (uint32_t node = 0; node < graph->nodes; node++)
        if (knot[node] && !node_is(graph, node, NODE_UNSURE) &&
            (node >= graph->ranks || rankset_has(settled, node)))
            sets[node] = knot[node];
    prune(graph, sets);
    for (uint32_t node = 0; node < graph->nodes; node++)
        is_certain[node] = sets[node] != 0;
    return is_certain;
}

void knots_find(struct knots *knots, const struct wait_graph *graph, const rankset *settled) {
    uint32_t *sets = NEW(uint32_t, graph->nodes);
    for (uint32_t node = 0; node < graph->nodes; node++)
        sets[node] = node_degree(graph, node) > 0;
    do {
        AUTO_FREE uint32_t *coarser = sets;
        sets = find_components(graph, coarser, 0);
    } while (prune(graph, sets));
    knots->knot = sets;
    knots->ring = find_components(graph, sets, 1 << EDGE_COLLECTIVE);
    keep_cycles(graph, knots->ring);
    knots->is_certain = find_certain(graph, sets, settled);
}

void knots_release(struct knots *knots) {
    free(knots->knot);
    free(knots->ring);
    free(knots->is_certain);
}
