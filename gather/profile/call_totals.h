// What the recorder has timed of a rank's MPI calls.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "tree-merge/model/report.h"

struct timed_calls {
    bool is_of_one_thread;  // and there is a recorder at all
    nanos time, off_cpu;    // in calls; and of that, not on a CPU
    struct rank_time waits; // without `work`
};

// What a rank had timed for other profiles when this one began.
struct timing_start;
// NULL if it has no recorder. The caller frees it.
struct timing_start *timing_start_now(const struct target *target);

// Adds the calls and their waiting to the rank's `own` measures. `start` may be NULL.
struct timed_calls call_totals_add(struct rank_capture *rank, const struct timing_start *start,
                                   struct profile *own);
