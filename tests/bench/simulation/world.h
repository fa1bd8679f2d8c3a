// The state of a simulated job, which its agents (protocol.c) and their workers (workers.c) share.
#pragma once

#include "gather/worker/collect.h"
#include "tests/bench/simulation/events.h"
#include "tests/bench/simulation/protocol.h"

// What each step costs a Linux client of NFS 4.2, in calls to its server.
enum {
    POLL_OPERATIONS = 1,
    READ_OPERATIONS = 3,  // of a file that a poll has found
    WRITE_OPERATIONS = 7, // of a draft that is then linked into place
    WAKE_OPERATIONS = 2,  // the server calls back, and the client takes the lock
    LOCK_OPERATIONS = 1,
    NAMES_PER_OPERATION = 200, // when a directory is listed
};

struct question;

struct simulated_host {
    struct kvs kvs; // first, so that its methods find the host
    struct world *world;
    uint32_t number;
    struct policy policy;
    bool is_frozen, has_request, is_polling, must_poll_again;
    ARRAY(struct simulated_host *) listeners;
    unsigned waits; // for others' bells

    struct work work;
    struct collection collection;
    struct reduction reduction;
    struct report *part;
    ARRAY(struct question *) questions;
    struct buffer packed; // its part, once that is in PMIx
    struct queue pmix_server;
    bool has_left_part, has_result;
};

struct world {
    const struct site *site;
    const struct host_cost *costs; // may be NULL
    struct timeline timeline;
    struct settings settings;
    struct launch launch;
    uint32_t host_count;
    struct simulated_host *hosts, *failing;
    struct request request; // numbered 0 until it is in the directory
    struct queue launcher;

    ARRAY(struct left_part {
        struct simulated_host *host;
        struct buffer packed;
    })
    directory;
    size_t listed, read; // of those, by the collector
    bool is_overdue;     // it waits no longer

    nanos fault;
    struct outcome outcome;
};

static inline void world_add(struct simulated_host *host, void (*act)(void *), struct event event) {
    event.act = act;
    event.subject = host;
    timeline_add(&host->world->timeline, event);
}

static inline nanos world_now(const struct simulated_host *host) {
    return host->world->timeline.now;
}

void simulated_worker_start(struct simulated_host *host);
void simulated_worker_release(struct simulated_host *host);
// Its agent's part, when the worker has the result.
void simulated_agent_finish(struct simulated_host *host);
