// Charges a profile's waiting in MPI to the ranks that cause it.
#pragma once

#include "tree-merge/model/report.h"

// Who has waited for whom. Times are shares of one rank's time.
struct delay_graph {
    const struct report *report;
    size_t count;
    struct delay_node {
        uint32_t rank;
        double work, waited, untimed;
        size_t root;    // of the ranks that it waits for, directly or not, that with the most work
        size_t next;    // on the way there; the root's own index for the root
        double surplus; // of its waiting, that which the root's greater work explains
    } * nodes;          // one for each of the report's processes
    double for_more_work; // the mean surplus
    bool may_be_chance;   // ranks differ, but too few samples say so
};

void delay_graph_init(struct delay_graph *graph, const struct report *report);
void delay_graph_release(struct delay_graph *graph);

struct culprits {
    rankset *ranks;   // NULL if no ranks stand out
    rankset *through; // that pass the delay on
    double share;     // of all ranks' time
    bool have_more_work;
    double work, others_work; // of the busiest of them, and the mean of all others, in nanoseconds
    bool may_be_chance;
};

// `kept` is the part of the waiting, besides the surplus, that has no other explanation, and
// `waiting` the share of all of it.
struct culprits culprits_find(const struct delay_graph *graph, double kept, double waiting);
void culprits_release(struct culprits *culprits);
