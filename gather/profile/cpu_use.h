// How a rank has fared with the kernel's scheduler.
#pragma once

#include <sched.h>

#include "gather/inspect/rank_capture.h"

// Starts as {0}.
struct cpu_use {
    nanos delay;      // for which its lead thread was ready to run, but had no CPU
    cpu_set_t cpus;   // that its busy threads may use
    unsigned threads; // the most that were busy at once
    bool is_threaded; // threads besides the lead have been at work

    // At the last reading of each.
    pid_t lead;
    nanos lead_delay, lead_time;
    nanos others_time, others_read_at;
};

// Call it at each capture. Only time for which it `counts` adds to the delay.
void cpu_use_read(struct cpu_use *use, pid_t pid, pid_t lead, bool counts);
// Call it now and then, after the first.
void cpu_use_read_others(struct cpu_use *use, pid_t pid);
void cpu_use_add_cpus(struct cpu_use *use, pid_t tid);
