// Turns each of a rank's waits into the edges that it may stand for. Only wait_graph.c includes
// this.
#pragma once

#include "tree-merge/analysis/hang/wait_graph.h"

// How likely it is that a wait is what holds the rank.
enum likelihood {
    WAIT_OVERDUE,  // it has its counterpart, so it should end; this has no edge
    WAIT_BUFFERED, // a send so small that it has most likely ended, though nobody has received it
    WAIT_UNKNOWN,  // the records do not say whom it is for; this has no edge
    WAIT_DOUBTFUL, // they do not say whether it has its counterpart
    WAIT_POSSIBLE, // it has none, but MPI may have let it end
    WAIT_SURE,
    LIKELIHOOD_COUNT
};

struct candidate {
    struct edge edge;
    enum likelihood likelihood;
};

struct graph_builder {
    struct wait_graph *graph;
    struct hash_index groups; // by communicator and number
    struct candidate *candidates;
    size_t count, capacity; // of the rank that is being connected
};

// Adds the candidates of all that the rank waits for in MPI.
void rank_waits_list(struct graph_builder *builder, uint32_t rank);
