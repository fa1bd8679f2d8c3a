// The signals by which a launcher or a user tells a rank to end. Async-signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>

static inline bool termination_is_signal(int signal) {
    return signal == SIGTERM || signal == SIGINT;
}

// Tells the agent. If the signal is `fatal`, also gives it a moment to take the stacks.
void termination_announce(bool fatal);
