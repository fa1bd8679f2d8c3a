// Finds the knots of the wait-for graph with Tarjan's algorithm. It keeps its own stack, since a
// chain of waits can be as long as the job is large.
#include "tree-merge/analysis/wait_graph.h"

struct scc_search {
    const struct wait_graph *graph;
    uint32_t *order, *low; // when a node was reached, from 1, and the earliest that it leads to
    uint32_t *component;   // from 1; 0 while the node is open
    uint32_t *next_edge;
    ARRAY(uint32_t) path, open;
    uint32_t reached, components;
};

static void enter(struct scc_search *search, uint32_t node) {
    search->order[node] = search->low[node] = ++search->reached;
    search->next_edge[node] = search->graph->first[node];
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
        if (search->next_edge[node] == search->graph->first[node + 1]) {
            leave(search, node);
            continue;
        }
        uint32_t to = search->graph->edges.items[search->next_edge[node]++].to;
        if (!search->order[to])
            enter(search, to);
        else if (!search->component[to])
            search->low[node] = MIN(search->low[node], search->order[to]);
    }
}

uint32_t *wait_graph_knots(const struct wait_graph *graph) {
    uint32_t count = graph->nodes;
    AUTO_FREE uint32_t *room = NEW(uint32_t, 5 * (size_t)count);
    struct scc_search search = {.graph = graph,
                                .order = room,
                                .low = room + count,
                                .next_edge = room + 2 * count,
                                .path = {room + 3 * count, 0},
                                .open = {room + 4 * count, 0},
                                .component = NEW(uint32_t, count)};
    for (uint32_t node = 0; node < count; node++)
        if (!search.order[node])
            search_from(&search, node);
    AUTO_FREE bool *is_no_knot = NEW(bool, search.components + 1);
    for (uint32_t node = 0; node < count; node++) {
        is_no_knot[search.component[node]] |= graph->first[node] == graph->first[node + 1];
        for (uint32_t i = graph->first[node]; i < graph->first[node + 1]; i++)
            is_no_knot[search.component[node]] |=
                search.component[graph->edges.items[i].to] != search.component[node];
    }
    for (uint32_t node = 0; node < count; node++)
        if (is_no_knot[search.component[node]])
            search.component[node] = 0;
    return search.component;
}
