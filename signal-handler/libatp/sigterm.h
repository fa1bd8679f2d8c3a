// The signals by which a launcher or a user tells a rank to end. Async-signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>

static inline bool sigterm_is_like(int signal) {
    return signal == SIGTERM || signal == SIGINT;
}

// Tells the agent. If the signal is `fatal`, also gives it a moment to take the stacks.
void sigterm_announce(bool fatal);
