// How much of a profiled job's time is lost, and in which ways. docs/profiling.md has the method.
#pragma once

#include "tree-merge/analysis/profile/culprits.h"

// Shares are of all ranks' time, from 0 to 1.
struct losses {
    double whole; // the sum of the parts
    struct loss_part {
        enum loss loss;
        double share;
        const struct measure *site; // where the most of it is lost; or NULL
        double at_site;             // the share that is lost there
    } parts[LOSS_COUNT];            // the largest first
    double waiting;                 // the parts that are waiting in MPI
    struct culprits culprits;
    bool is_timed; // the recorder has timed the MPI calls
};

void losses_init(struct losses *losses, const struct report *report);
void losses_release(struct losses *losses);

// "waiting for a late sender".
const char *loss_phrase(const struct losses *losses, enum loss loss);
// "MPI_Recv at a.c:9", or empty.
struct short_string loss_site_phrase(const struct measure *site);
