// Adds to a host's part the arguments and locals of the ranks that a verdict may name.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "gather/values/rank_values.h"

// `report` is the tidy part that was made of these captures, which have kept their stacks.
void snapshot_values_add(struct report *report, struct rank_capture *ranks, size_t count,
                         nanos time);

// Adds those of one rank. `failure` is its own, or NULL.
enum values_outcome snapshot_values_read(struct report *report, struct rank_capture *rank,
                                         const struct rank_failure *failure, nanos deadline);
