// Finds the deadlocks of a wait-for graph. A knot is a strongly connected set of nodes that would
// wait for each other for ever even if all other nodes went on: each node that needs all of its
// edges has one in the knot, and each of the others has no edge out of it.
#pragma once

#include "tree-merge/analysis/hang/wait_graph.h"

// All by node. The numbers are from 1, and 0 for a node that is in none.
struct knots {
    uint32_t *knot;
    uint32_t *ring;   // the cycles within the knots that pass through no collective
    bool *is_certain; // it stays in its knot without the nodes that are unsure or not `settled`
};

void knots_find(struct knots *knots, const struct wait_graph *graph, const rankset *settled);
void knots_release(struct knots *knots);
