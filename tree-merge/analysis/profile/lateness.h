// Which rank comes last to collectives.
#pragma once

#include "tree-merge/model/report.h"

// In a collective that all members leave together, the one that spent the least time came last, and
// the others waited for as long as they spent more.
struct lateness {
    uint64_t instances; // that were timed on all members; the rest is 0 without any
    double waiting;     // as a share of their time
    uint32_t rank;      // that was last most often
    double how_often;
};
// For one call site, or with NULL for all.
struct lateness lateness_of(const struct profile *profile, const struct measure *call);
