// Splits a rank's time into work and the ways of losing it. docs/profiling.md has the method.
#pragma once

#include "gather/profile/call_totals.h"
#include "gather/profile/cpu_use.h"

struct time_split {
    const struct cpu_use *cpu;
    uint32_t rank;
    nanos whole;
    nanos delay_outside, delay_in_mpi; // the two parts of cpu->delay
    nanos burnt;                       // CPU time in MPI
};

// `own` has the rank's samples, calls and losses. This adds the rest of its losses, and sets the
// time of `process`.
struct time_split time_split_rank(const struct cpu_use *cpu, const struct timed_calls *timed,
                                  struct process *process, struct profile *own);

// Adds by how much each of a host's ranks was held back for want of a CPU, and why. The job may use
// `usable` CPUs of the host.
void time_split_add_crowding(const struct time_split *ranks, size_t count, const cpu_set_t *usable,
                             struct profile *profile);
