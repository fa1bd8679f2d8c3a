// One round of a request, as one host sees it: its part goes to the collector by the request's
// route, and the result comes back. Every step has a deadline and a way round it.
#pragma once

#include "gather/protocol/result.h"
#include "gather/transport/kvs_dir.h"
#include "gather/transport/tree_reduce.h"
#include "gather/worker/worker.h"

// The steps of a round, in percent of its time. Normally all is over long before the first.
enum {
    LEAVES_DUE = 15,
    FALLBACK_AT = 45, // no result yet: hosts leave their parts in the directory too
    COLLECTOR_DUE = 65,
    BACKUP_AT = 78, // still none: the host that sent the request collects them itself
    BACKUP_DUE = 85,
    GIVE_UP_AT = 92, // each host writes its own part into the report directory
};

struct collection {
    // Called where the parts have come together in `part`, to fill in the result.
    void (*conclude)(struct collection *collection, struct result *result);
    // Called there while parts arrive. May be NULL.
    void (*tell_progress)(struct collection *collection, uint32_t ranks);
    void *context;

    const struct work *work;
    const struct request *request;
    const struct job_dir *dir;
    uint32_t number; // in the keys of this round
    nanos start, budget, poll_interval;
    nanos lead_time; // until all hosts can have their own parts
    struct kvs *kvs; // NULL if this host has no place in a tree
    struct kvs_dir directory;
    struct report *part;
    const rankset *own_ranks;
    bool left_fallback_part;
    bool is_hurried; // the launcher has begun to end the job, and the agents with it
};

// Sets only the times, in a job of so many hosts.
void collection_start_clock(struct collection *collection, const struct work *work, uint32_t hosts);
// Starts the clock, and passes the request on where it travels through PMIx.
void collection_begin(struct collection *collection, const struct work *work);

enum collection_end {
    COLLECTION_DONE,
    COLLECTION_FAILED, // the part may be wanted in a report, and is in none
    COLLECTION_INTERRUPTED,
};
// `result` starts empty.
enum collection_end collection_run(struct collection *collection, struct report *part,
                                   struct result *result);

// Before a result that ends the ranks is acted on: waits until the hosts below have it.
void collection_wait_for_acks(const struct collection *collection);

// Gives what is left of the time to another round. Returns when its parts must be ready.
nanos collection_next_round(struct collection *collection);

// When this share of the round's time is over.
nanos collection_time_at(const struct collection *collection, int percent);
// From then on, a collector in a tree also looks for parts that are outside it.
nanos collection_outside_tree_at(const struct collection *collection);
