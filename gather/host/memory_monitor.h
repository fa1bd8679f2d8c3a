// What an idle agent notes of memory, so that it can tell why a rank has vanished.
#pragma once

#include "gather/host/local_ranks.h"

void memory_monitor_admit(struct local_rank *rank);
// Reads the memory use of a few ranks, so that the cost does not grow with their number.
void memory_monitor_read(struct local_ranks *ranks);

// Whether the kernel has killed a process of the rank's cgroup for memory in the last seconds.
bool memory_monitor_saw_oom_kill(const struct local_rank *rank);

// "the kernel's out-of-memory killer struck ...", for a cgroup with this limit, which may be 0.
struct short_string memory_monitor_blame(bool has_cgroup, uint64_t limit);
