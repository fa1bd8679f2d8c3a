// Turns what a rank's flight recorder holds into the records of a report. The rank may have
// overwritten any of it, so each index and enum is checked as it is used.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "tree-merge/model/report.h"

// "MPI_Send", interned.
const char *recorder_call_name(unsigned call);

// "a.c:30", or the function if there is no line, for a return address in the user's code.
const char *recorder_site_name(struct address_space *space, uint64_t address);

// What the rank has done lately.
struct recorder_activity {
    bool polls;      // made tests that failed
    bool progresses; // completed calls
};
void recorder_read(struct report *report, struct record_builder *builder, struct rank_capture *rank,
                   struct recorder_activity activity);

// For a rank that is gone: "MPI_Recv at a.c:30", or NULL. A `twin`, a live rank that runs the
// same program, or NULL, helps to find the line.
const char *recorder_last_call(const struct shm_view *shm, const struct target *twin,
                               bool *unfinished);
