// What the recorder has timed of a rank's MPI calls.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "tree-merge/model/report.h"

struct timed_calls {
    bool is_of_one_thread;  // and there is a recorder at all
    nanos time, off_cpu;    // in calls; and of that, not on a CPU
    struct rank_time waits; // without `work`
};

// Adds the calls and their waiting to the rank's `own` measures. `before` is a copy of the rank's
// struct timing, which is left out; or NULL.
struct timed_calls call_totals_add(struct rank_capture *rank, const struct timing *before,
                                   struct profile *own);
