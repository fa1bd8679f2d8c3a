// Follows what a host's ranks wait for outside MPI. It reads /proc and the ranks' memory, and needs
// nothing of libatp.
#pragma once

#include "gather/inspect/rank_capture.h"

// Adds the report's `os_waits` and `held_locks` from the ranks' last capture, and the stacks of the
// other processes that those name. Sets each rank's `stuck_thread`. The ranks that are
// `passed_over` are only asked for their locks.
void waits_read(struct report *report, struct rank_capture *ranks, size_t count,
                const rankset *passed_over);
