// One round of an incident, as one host sees it: its part goes to the collector, through PMIx or
// the directory, and the outcome comes back. Every step has a deadline and a way round it.
#pragma once

#include "gather/transport/kvs_dir.h"
#include "gather/transport/tree_reduce.h"
#include "gather/worker/worker.h"

struct gathering {
    // Called where the parts have come together in `part`, to fill in the outcome.
    void (*conclude)(struct gathering *work, struct outcome *outcome);
    // Called there while parts arrive. May be NULL.
    void (*tell_progress)(struct gathering *work, uint32_t ranks);
    void *context;

    const struct incident *incident;
    const struct request *request;
    const struct job_dir *dir;
    uint32_t number; // in the keys of this round
    nanos start, budget, request_delay;
    nanos lead_time; // until all hosts can have their own parts
    struct kvs *kvs; // NULL if this host has no place in a tree
    struct kvs_dir directory;
    struct report *part;
    const rankset *own_ranks;
    bool strayed;
};

// Starts the clock, and passes the request on where it travels through PMIx.
void gathering_begin(struct gathering *work, const struct incident *incident);

// Returns false if the part may be wanted in a report and is in none. `outcome` starts empty.
bool gathering_run(struct gathering *work, struct report *part, struct outcome *outcome);

// Before an outcome that ends the ranks is acted on: waits until the hosts below have heard it.
void gathering_linger(const struct gathering *work);

// Gives what is left of the time to another round. Returns when its parts must be ready.
nanos gathering_next_round(struct gathering *work);

// Offers the parts of an incident that lie in the directory outside any tree.
void gathering_sweep(const struct job_dir *dir, uint32_t number, struct reduction *reduction);
