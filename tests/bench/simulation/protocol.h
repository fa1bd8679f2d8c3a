// Simulates a job from some minutes of health, through a crash, to the moment when the failed rank
// may die.
//
// The agents' own code makes the decisions: policy_step, route_choose, the ring of bells, the times
// of polls, pauses and deadlines, and the reduction. What they wait for is a model (site.h). The
// parts that travel name only their hosts' ranks; their CPU time and size are given.
#pragma once

#include "tests/bench/simulation/agents.h"
#include "tests/bench/simulation/site.h"

// Times count from the fault.
struct outcome {
    double healthy_load;    // file operations a second, in the busiest 10 s before the fault
    nanos woken;            // the last host that got the request has it
    nanos summary;          // the report is stored
    nanos released;         // the failed rank may die
    uint32_t missing_hosts; // from the report
};

// `costs` has an entry for each host. Without it, merging is free and parts are tiny.
struct outcome protocol_simulate(const struct site *site, const struct host_cost *costs);
