// The wait-for graph. Its first nodes are the ranks; the rest stand for a collective, and lead to
// the members that have not reached it, or for any rank of a communicator.
//
// A rank's edges include at least one that it really waits on, as far as the records allow. So
// whoever holds up a rank is among the nodes that it leads to and that lead nowhere else.
#pragma once

#include "tree-merge/model/report.h"

struct edge {
    uint32_t to;
    uint32_t record; // the wait behind it, as an index in the report's records
};

struct collective_node {
    uint64_t comm, number; // number 0: any rank of the communicator
    uint32_t size;
    rankset *waiting;
};

struct wait_graph {
    const struct report *report;
    uint32_t ranks, nodes;
    uint32_t *first; // a node's edges are those from first[node] up to first[node + 1]
    ARRAY(struct edge) edges;
    ARRAY(struct collective_node) collectives; // node `ranks + i`
    rankset *waiting;                          // in MPI, with or without edges
    rankset *unsure;                           // their edges are a best guess

    // Indices in the records, by rank like `first` and `edges`. RECORD_UNMATCHED is listed under
    // the receiver.
    uint32_t *first_wait, *waits, *first_unmatched, *unmatched_records;
};

void wait_graph_init(struct wait_graph *graph, const struct report *report);
void wait_graph_release(struct wait_graph *graph);

#define EDGES_EACH(edge, graph, node) \
    for (const struct edge *(edge) = (graph)->edges.items + (graph)->first[node]; \
         (edge) < (graph)->edges.items + (graph)->first[(node) + 1]; (edge)++)

static inline const struct edge *first_edge(const struct wait_graph *graph, uint32_t node) {
    return &graph->edges.items[graph->first[node]];
}

static inline const struct comm_record *edge_record(const struct wait_graph *graph,
                                                    const struct edge *edge) {
    return &graph->report->records.items[edge->record];
}

// What was sent less what was asked for, as a counter of struct comm_record; 0 if all match.
uint64_t wait_graph_unmatched(const struct wait_graph *graph, uint32_t receiver, uint32_t sender);

// What `unmatched` was before the sender's present call, if that call sends just as many messages
// as are unmatched; else `unmatched`. So a sender that is a step ahead does not hide an older
// mismatch.
uint64_t wait_graph_earlier_unmatched(const struct wait_graph *graph, uint32_t receiver,
                                      uint32_t sender, uint64_t unmatched);

// A knot is a strongly connected component without outgoing edges: its nodes all lead to each other
// and nowhere else, so they are deadlocked. Returns for each node the number of its knot, from 1,
// or 0. A node without edges is in none. The caller frees it.
uint32_t *wait_graph_knots(const struct wait_graph *graph);

// One knot, and the ranks in it.
struct knot {
    const struct wait_graph *graph;
    const uint32_t *knot_of; // as wait_graph_knots returns it
    uint32_t id;
    rankset *ranks;
};
