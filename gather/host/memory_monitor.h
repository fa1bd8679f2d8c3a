// What an idle agent notes of memory, so that it can tell why a rank has vanished.
#pragma once

#include "gather/host/local_ranks.h"

// Reads the memory use of a few ranks, so that the cost does not grow with their number.
void memory_monitor_read(struct local_ranks *ranks);

// Whether the kernel has killed a process of this host for memory in the last seconds.
bool memory_monitor_saw_oom_kill(const struct local_ranks *ranks);
