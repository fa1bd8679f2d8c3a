// Keeping a rank where it is, for its agent and for a debugger. Async-signal-safe.
#pragma once

#include "signal-handler/shm/rank_shm.h"

enum hold_end {
    HOLD_RELEASED, // by the agent, or by a debugger that has cleared the variable `atp_held`
    HOLD_OVERWRITTEN,
    HOLD_AGENT_DIED,
    HOLD_TIMED_OUT
};

// Waits until the agent stores `release` in this futex of the shared memory, which is 0 or 1.
enum hold_end hold_until(_Atomic uint32_t *word, bool release, nanos deadline);

// Under Yama, a debugger that is not the rank's ancestor could not attach otherwise.
void hold_admit_debuggers(void);

// Waits before main until the rank is released.
void hold_at_start(void);
