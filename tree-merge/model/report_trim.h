// The limits that keep parts small at any job size. They apply to a part that leaves its host, and
// never inside a merge, whose result must not depend on order. Each cut is stated in a note.
#pragma once

#include "tree-merge/model/report.h"

// A part gets the fraction of the job's limit that it has of the job's ranks, and at least the
// floor.
enum {
    DETAILED_RANK_LIMIT = 65536, // larger jobs list the processes of only some ranks
    JOB_NODE_LIMIT = 100000,
    NODE_FLOOR = 4096,
    JOB_COUNTER_LIMIT = 200000, // of message counters whose peer is in another part
    COUNTER_FLOOR = 8192,
    JOB_LOG_LIMIT = 400000, // of the entries in their logs
    LOG_FLOOR = 8192,
    JOB_RECORD_LIMIT = 400000,
    RECORD_FLOOR = 16384,
    JOB_OS_ENTRY_LIMIT = 16384, // of waits outside MPI, and of file locks that ranks hold
    OS_ENTRY_FLOOR = 1024,
};

// For a tidy report, which it leaves tidy. No rank is dropped, and no rank is made to seem to be
// outside MPI or to wait for another than it does.
void report_trim(struct report *report);

// For the sections' own trimming. The limit for this part, given the one for the whole job.
size_t report_trim_limit(const struct report *report, size_t limit, size_t floor);
// The ranks whose detail is worth keeping: the unusual ones, and a few of each stack.
rankset *report_trim_representatives(const struct report *report);
