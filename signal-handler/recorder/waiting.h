// How much of a timed call was waiting for another rank, and for which. No rank knows when its peer
// was ready, so this is the call's time less what its data needs.
#pragma once

#include "common/clock.h"
#include "signal-handler/recorder/state.h"

// For the thread's newest call, which has just ended and belongs to `total`.
void waiting_add(const struct thread_record *thread, const struct operation *operation,
                 struct call_total *total, nanos time, bool failed)
    __attribute__((visibility("hidden")));
