// Under cgroups Slurm sends SIGTERM only to the task that it has started, and kills all else as
// soon as that has ended. If the task is a script that runs the rank as its child, or a batch
// script that runs a launcher, the rank never hears of a time limit. So such a task tells the
// agents of its step, and waits for the report as a rank would.
#pragma once

#include <stdbool.h>

// Notes whether this process is a task of a step, and returns that.
bool wrapper_task_identify(void);

// Does nothing in any other process. Async-signal-safe.
void wrapper_task_announce_sigterm(bool is_fatal);
