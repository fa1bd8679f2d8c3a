// The ways of explaining a hang. Each returns false, and leaves the finding alone, if it has no
// explanation to give.
#pragma once

#include "tree-merge/analysis/wait_graph.h"
#include "tree-merge/analysis/wording.h"

struct finding {
    rankset *suspects;
    struct buffer text;
    rankset *evidence_ranks; // whose records it rests on; proof needs them to have stood still
    const char *doubt;       // why it is a guess in any case, or NULL
};

// Ranks of one communicator have called different collectives at the same point.
bool find_collective_mismatch(const struct wait_graph *graph, struct finding *finding);

// Ranks wait for each other.
bool find_deadlock(const struct wait_graph *graph, struct finding *finding);

// Ranks that others wait for, and that wait for no one.
bool find_blockers(const struct wait_graph *graph, struct finding *finding);

// Adds a sentence on who waits for the suspects, and how.
void finding_add_waiters(const struct wait_graph *graph, struct finding *finding);
