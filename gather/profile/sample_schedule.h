// When a profile captures the ranks' stacks, and whose.
//
// A profile counts time in samples, each of which stands for one interval. Where captures are rarer
// than that, one capture counts as several samples.
//
// Where no core is spare, a capture delays one rank, and with it all that wait for that one. So
// captures grow rarer until they take 1% of a core: soon in a profile of a whole run, and only once
// there are many in one of a short while. And a capture takes only one rank, since others would be
// found waiting for the delayed one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/clock.h"

struct sample_schedule {
    nanos start, interval; // a sample stands for `interval`, and no rank is captured more often
    bool whole_run;
    bool is_traced;       // captures then take half as much, and leave the rest to the trace
    size_t ranks, groups; // the groups take turns, and have one rank each or all
    uint64_t seed;
    uint64_t captures;           // so far, of all groups together
    nanos cost;                  // of a usual capture
    nanos debt;                  // the extra cost of much dearer ones, not yet amortized
    nanos round_start, span_end; // since `start`; a round has a span for each group's capture
};

// For a profile that starts now. Ranks that outnumber the CPUs are all in one group: each must wait
// for a CPU to be stopped, and they can do that together.
struct sample_schedule schedule_start(nanos interval, bool whole_run, size_t ranks, size_t cpus);

// The ranks of the next capture.
struct schedule_turn {
    size_t first, count; // the first also numbers the group
};
struct schedule_turn schedule_turn(const struct sample_schedule *schedule);

// The samples that a rank should have after this round. A capture stands for those that it lacks.
uint64_t schedule_samples(const struct sample_schedule *schedule);

// Counts a capture that began at that time and took that CPU time. Returns when the next is due.
nanos schedule_next(struct sample_schedule *schedule, nanos began, nanos cost);
