// The wait-for graph. Its first nodes are the ranks. The rest are groups: a collective, which leads
// to the members that have not reached it, or all ranks of a communicator, for a wildcard.
//
// A node either needs all of its edges, or can go on once any one of them has let it. A rank gets
// the second kind too when the records show only that one of several waits holds it.
#pragma once

#include "tree-merge/analysis/mpi/collectives.h"
#include "tree-merge/analysis/mpi/matching.h"

enum edge_kind {
    EDGE_MESSAGE, // a send or a receive without a counterpart, or a leader without an answer
    EDGE_COLLECTIVE,
    EDGE_WINDOW_LOCK, // it leads to a rank that has the lock
    EDGE_FILE_LOCK,   // likewise
    EDGE_OTHER_END,   // of a pipe or a socket
    EDGE_MEMBER,      // from a group
    EDGE_PROGRESS,    // the other rank has only to call MPI, so this is no part of a deadlock
};

struct edge {
    uint32_t to;
    uint32_t entry; // a rank's wait, among the matching's entries or else the report's os_waits
    uint8_t kind;
};

static inline bool edge_leads_to_holder(const struct edge *edge) {
    return edge->kind == EDGE_WINDOW_LOCK || edge->kind == EDGE_FILE_LOCK;
}

static inline bool edge_is_outside_mpi(const struct edge *edge) {
    return edge->kind == EDGE_FILE_LOCK || edge->kind == EDGE_OTHER_END;
}

enum node_flag {
    NODE_NEEDS_ALL = 1,
    NODE_UNSURE = 2,  // it may go on in a way that the edges do not show
    NODE_WAITS = 4,   // a rank that is in an MPI call, with or without edges
    NODE_OPAQUE = 8,  // and that call may not let MPI make progress
    NODE_HALTED = 16, // a rank that is stopped, and so has no edges
};

struct group_node {
    struct collective collective;
    bool needs_all;
};

// A wait that has its counterpart on a rank that is in MPI, and has not ended all the same.
struct overdue_wait {
    uint32_t rank, entry;
};

struct wait_graph {
    const struct report *report;
    struct matching matching;
    uint32_t ranks, nodes;
    ARRAY(uint32_t) first; // a node's edges are those from first[node] up to first[node + 1]
    ARRAY(struct edge) edges;
    ARRAY(uint8_t) flags;            // by node
    ARRAY(struct group_node) groups; // node `ranks + i`
    ARRAY(struct overdue_wait) overdue;
    uint32_t *first_source, *sources; // the same for the nodes that lead to a node
};

// `halted` are the ranks that cannot run. The graph of a report that has only stacks is empty.
void wait_graph_init(struct wait_graph *graph, const struct report *report, const rankset *halted);
void wait_graph_release(struct wait_graph *graph);

#define EDGES_EACH(edge, graph, node) \
    for (const struct edge *(edge) = (graph)->edges.items + (graph)->first.items[node]; \
         (edge) < (graph)->edges.items + (graph)->first.items[(node) + 1]; (edge)++)
// A source comes once for each of its edges.
#define SOURCES_EACH(source, graph, node) \
    for (const uint32_t *(source) = (graph)->sources + (graph)->first_source[node]; \
         (source) < (graph)->sources + (graph)->first_source[(node) + 1]; (source)++)

static inline uint32_t node_degree(const struct wait_graph *graph, uint32_t node) {
    return graph->first.items[node + 1] - graph->first.items[node];
}

static inline bool node_is(const struct wait_graph *graph, uint32_t node, enum node_flag flag) {
    return graph->flags.items[node] & flag;
}

static inline const struct collective *node_collective(const struct wait_graph *graph,
                                                       uint32_t node) {
    return &graph->groups.items[node - graph->ranks].collective;
}

// Only for a wait in MPI.
static inline const struct queue_entry *edge_entry(const struct wait_graph *graph,
                                                   const struct edge *edge) {
    return &graph->matching.entries[edge->entry];
}

static inline const struct comm_record *edge_record(const struct wait_graph *graph,
                                                    const struct edge *edge) {
    static const struct comm_record unrecorded = {RECORD_OPAQUE};
    return edge_is_outside_mpi(edge) ? &unrecorded
                                     : entry_record(&graph->matching, edge_entry(graph, edge));
}

// Whether `holder`'s RECORD_WINDOW_LOCK is for the window and the target.
bool window_lock_covers(const struct comm_record *lock, uint32_t holder, uint32_t target);

// Marks the nodes from which a chain of waits leads to one of the ranks. The caller frees it.
bool *wait_graph_reaching(const struct wait_graph *graph, const rankset *ranks);
