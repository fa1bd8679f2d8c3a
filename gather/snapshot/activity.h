// What several looks at a rank say about its activity.
#pragma once

#include "tree-merge/model/report.h"

struct sighting {
    uint64_t place; // a hash of where its threads are in the user's code
    uint64_t progress, failed_polls;
    bool runnable;  // one of those threads is in state R
    bool in_kernel; // its lead thread is in state D
    nanos time, cpu;
};

struct watch {
    unsigned looks, runnable, in_kernel; // how many sightings
    bool moved, progressed, polled;
    struct sighting first, last;
};

void watch_add(struct watch *watch, struct sighting sighting);

// -1 after a single look.
int watch_cpu_percent(const struct watch *watch);

// Moving, uninterruptible, spinning or blocked; TRAIT_COUNT if the looks are too few to tell.
enum trait watch_activity(const struct watch *watch);
