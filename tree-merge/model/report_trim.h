// The limits that keep parts small at any job size. They apply to a part that leaves its host, and
// never inside a merge, whose result must not depend on order. Each cut is stated in a note.
#pragma once

#include "tree-merge/model/report.h"

// A part may have its share, by ranks, of what the job may have, and at least the floor.
enum {
    DETAILED_RANK_LIMIT = 65536, // larger jobs list the processes of only some ranks
    JOB_NODE_LIMIT = 100000,
    NODE_FLOOR = 4096,
    JOB_COUNTER_LIMIT = 200000, // of records about channels whose other end is in another part
    COUNTER_FLOOR = 8192,
    JOB_RECORD_LIMIT = 400000,
    RECORD_FLOOR = 16384,
};

// For a tidy report, which it leaves tidy. No rank is dropped, and no rank is made to seem to be
// outside MPI or to wait for another than it does.
void report_apply_limits(struct report *report);
