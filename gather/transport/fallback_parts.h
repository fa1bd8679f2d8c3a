// Parts that lie in the job's directory under their lowest ranks, outside any tree of hosts. That
// is how all parts travel on ROUTE_DIRECTORY, and where a host leaves its own when a tree fails.
#pragma once

#include "gather/protocol/job_dir.h"
#include "gather/transport/tree_reduce.h"

// Cuts the part to its limits, and writes it. `number` is the request's.
void fallback_part_put(const struct job_dir *dir, uint32_t number, uint32_t lowest_rank,
                       struct report *part);
void fallback_part_delete(const struct job_dir *dir, uint32_t number, uint32_t lowest_rank);

// Offers the reduction those that it lacks.
void fallback_parts_scan(const struct job_dir *dir, uint32_t number, struct reduction *reduction);
