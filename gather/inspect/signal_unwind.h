// Where ptrace is denied, a rank under ATP is signalled, and its threads unwind themselves.
#pragma once

#include "gather/inspect/rank_capture.h"

// Fills in the threads that the last look could not read. A signal ends most sleeps early, so
// unless the job is ending anyway (`urgent`), only threads that would not notice are asked.
void ordered_unwind(struct sampled_rank *rank, bool urgent);

// Whether a thread has a handler for ORDER_SIGNAL, and does not block it.
bool thread_hears_orders(pid_t tid);
