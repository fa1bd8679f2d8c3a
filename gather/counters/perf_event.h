// perf_event_open: what this host lets us count, and descriptors that count it for a thread.
// Functions that open one return -1, with errno set, if they fail.
#pragma once

#include <sys/types.h>

#include "common/helpers/event_names.h"

// Returns NULL if the event can be counted here, and else an interned reason. Where only user mode
// may be counted, `code` is changed to that, unless the event would then always read 0.
const char *perf_event_probe(struct event_code *code);
// Why an event could not be opened for a rank. Interned.
const char *perf_event_reason(int cause);

// Counts in the thread, and in all threads that it starts from now on.
int perf_event_open_counter(const struct event_code *code, pid_t tid);
// Counts nothing. Its ring is told of the threads that this one starts, and of new code.
int perf_event_open_watcher(pid_t tid);
// Every `period` events, writes the address in user mode to the ring of `watcher`, under `*id`.
int perf_event_open_sampler(const struct event_code *code, pid_t tid, uint64_t period, int watcher,
                            uint64_t *id);
uint64_t perf_event_first_period(const struct event_code *code);
bool perf_event_set_period(int sampler, uint64_t period);

// With more events than hardware counters they take turns, and each runs for a part of the time.
struct event_reading {
    uint64_t value, enabled, running;
};
struct event_reading perf_event_read(int descriptor);
// What `value` would be, had the event been running all the time.
uint64_t event_reading_scaled(struct event_reading reading);
