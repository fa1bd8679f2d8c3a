// The verdict on a profile: whether time is lost to imbalance or to MPI, and which rank is late.
#pragma once

#include "tree-merge/model/report.h"

// Names the largest loss as the verdict, and gives a minimum of 0 to what some ranks lack.
void imbalance_judge(struct report *report);

// In a collective that all members leave together, the one that spent the least time came last, and
// the others waited for as long as they spent more.
struct lateness {
    uint64_t instances; // that were timed on all members; the rest is 0 without any
    double waiting;     // as a share of their time
    uint32_t rank;      // that was last most often
    double how_often;
};
// For one call site, or with NULL for all.
struct lateness imbalance_lateness(const struct profile *profile, const struct measure *call);
