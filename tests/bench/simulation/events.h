// The simulation's clock, and the things that its hosts queue for: the file server and the cores.
#pragma once

#include <stdbool.h>

#include "common/clock.h"
#include "common/memory.h"
#include "tests/bench/simulation/site.h"

static inline nanos from_seconds(double seconds) {
    return (nanos)(seconds * SECOND);
}

// Serves one customer at a time, in the order of their coming.
struct queue {
    nanos free_at;
};
// Returns when this one will be done.
nanos queue_serve(struct queue *queue, nanos now, double seconds);

// `act` is called after `delay`, then so many file operations one after another, and then so much
// CPU time.
struct event {
    void (*act)(void *subject);
    void *subject;
    nanos delay;
    unsigned operations;
    nanos cpu;
};

struct timeline {
    const struct site *site;
    nanos now;
    ARRAY(struct timed_event {
        nanos time;
        uint64_t order;
        struct event event;
    })
    heap;
    uint64_t scheduled;
    struct queue file_server;
    ARRAY(struct queue) cores;
    ARRAY(nanos) operations; // when each has reached the file server
};

void timeline_init(struct timeline *timeline, const struct site *site);
void timeline_release(struct timeline *timeline);
void timeline_add(struct timeline *timeline, struct event event);
// Goes on to the next thing that happens. False if there is none.
bool timeline_advance(struct timeline *timeline);
// File operations a second, in the busiest `window` so far.
double timeline_peak_load(const struct timeline *timeline, nanos window);
