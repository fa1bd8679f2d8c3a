// One host's step in merging parts up the tree of hosts. It never waits: the caller steps it
// until it is over, which lets a simulation run thousands side by side.
#pragma once

#include "gather/transport/kvs.h"

// Leaves should have delivered by `begin`, and the root gives up at `end`. The time between is
// divided among the levels, so that a parent always waits longer than its children do.
struct schedule {
    nanos begin, end;
    unsigned fanout;
};

struct reduction {
    struct kvs *kvs;
    struct schedule schedule;
    uint32_t host;
    struct short_string key;
    ARRAY(struct awaited {
        uint32_t host;
        bool settled, bypassed;
    })
    awaited;
    ARRAY(struct report *) parts;
    rankset *covered;
};

// Collects the parts of request `number` for position `host`, which is another than the key-value
// store's own when standing in for it. Without an key-value store, parts come only through
// reduction_offer.
void reduction_init(struct reduction *reduction, struct kvs *kvs, uint32_t host, uint32_t number,
                    struct schedule schedule);
void reduction_release(struct reduction *reduction);

// Takes what has arrived, and asks the children of a child that is overdue. Returns true when
// nothing more is awaited, or time is up.
bool reduction_step(struct reduction *reduction, nanos now);
// Adds a packed part that came by another way, unless it adds no rank. False if it is damaged.
bool reduction_offer(struct reduction *reduction, const struct buffer *packed);
// Merges all that was collected into `report`.
void reduction_finish(struct reduction *reduction, struct report *report);
// Cuts the merged part to its limits, and puts it where this host's parent looks for it.
bool reduction_deliver(struct reduction *reduction, struct report *report);
