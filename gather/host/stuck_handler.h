// A fault whose handler, the application's own, can provably never go on. Any other
// handler may be at work, as Julia's is during a collection, however long it takes.
#pragma once

#include "gather/host/local_ranks.h"

// Announces such faults on behalf of their ranks. Call it several times a second.
void stuck_handlers_check(struct local_ranks *ranks);

// Ends ranks whose handlers are deadlocked, with the signal of their fault if that can be done.
void stuck_handlers_end(struct local_ranks *ranks);
