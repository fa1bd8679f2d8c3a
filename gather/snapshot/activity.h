// What several samples of a rank say about its activity.
#pragma once

#include "tree-merge/model/report.h"

// What one sample says of a rank.
struct sample_digest {
    uint64_t place; // a hash of where its threads are in the user's code
    uint64_t progress, failed_polls;
    bool runnable;  // one of those threads is in state R
    bool in_kernel; // its lead thread is in state D
    nanos time, cpu;
    nanos waiter_cpu; // as from peer_wait_cpu()
};

struct activity {
    unsigned samples;
    unsigned runnable, in_kernel; // in how many of them
    bool moved, progressed, polled;
    struct sample_digest first, last;
};

void activity_add(struct activity *activity, struct sample_digest digest);

// -1 after a single sample.
int activity_cpu_percent(const struct activity *activity);

// Moving, uninterruptible, spinning or blocked; RANK_FLAG_COUNT if the samples are too few to tell.
enum rank_flag activity_flag(const struct activity *activity);
