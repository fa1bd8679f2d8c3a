// Runs the agents of a simulated job, from each host's finished snapshot to the stored report.
//
// Each agent is a process of its own, so that its CPU time and memory are its own. They run one
// after another, children before parents, with the real reduction over the in-memory key-value
// store. The clock of the protocol is made up, so waiting for a silent host takes no time.
#pragma once

#include "tests/bench/simulation/job.h"

struct costs {
    nanos critical_path;       // the most CPU time on any path from a leaf up to and with the root
    nanos total;               // of all agents
    nanos merge, judge, write; // the root's
    uint64_t memory;           // the highest peak of any agent, in KiB
    uint64_t largest_value;    // that any agent put, in bytes
};

// One host's share: merging its children's parts, and then packing its own or writing the report.
struct host_cost {
    nanos cpu;
    uint64_t value_size;
};

// Leaves the report in `directory`/atp.4711-1, and an array of those in `directory`/costs.
bool agents_run(const struct job *job, const char *directory, struct costs *costs,
                struct error *error);
