// Keeping a rank where it is, for its agent and for a debugger. Async-signal-safe.
#pragma once

#include "signal-handler/shm/rank_shm.h"

// Waits while the futex holds `value`, unless the agent dies, time runs out, or a debugger clears
// the exported variable `atp_held`.
void hold_while(_Atomic uint32_t *word, uint32_t value, nanos deadline);

// Under Yama, a debugger that is not the rank's ancestor could not attach otherwise.
void hold_admit_debuggers(void);

// Waits before main until the rank is released.
void hold_at_start(void);
