// Where ptrace is denied, a rank under ATP is signalled, and its threads unwind themselves.
#pragma once

#include "gather/inspect/rank_capture.h"

// Fills in the threads that the last capture could not read. A signal ends most sleeps early, so
// unless the job is ending anyway (`urgent`), only threads that would not notice are asked.
void signal_unwind(struct rank_capture *rank, bool urgent);

// Whether a thread has a handler for COMMAND_SIGNAL, and does not block it.
bool thread_takes_commands(pid_t tid);
