// A profile of a host's ranks: their stacks, captured many times a second and counted in one tree.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "gather/profile/sample_schedule.h"
#include "tree-merge/model/report.h"

#define PROFILE_INTERVAL (10 * MILLISECOND)

struct profiler;

// It includes the MPI calls of ranks that time them (see shm_set_timing).
struct profiler *profiler_create(const struct target *targets, size_t count,
                                 struct sample_schedule schedule);
// Has it also count the events of --counters, unless that is NULL. Call it at most once.
void profiler_count_events(struct profiler *profiler, const char *list);
void profiler_destroy(struct profiler *profiler);

// Captures the ranks whose turn it is, best from within capture_as_tracer(). Returns when the next
// capture is due, or 0 if no rank is left.
nanos profiler_capture(struct profiler *profiler);

// Adds this host, and all that has been seen so far, to the report.
void profiler_report(struct profiler *profiler, struct report *report);
