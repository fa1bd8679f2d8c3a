// A rank's side of its link to the host's agent. All of it is async-signal-safe.
#pragma once

#include "signal-handler/shm/rank_shm.h"
#include <stdbool.h>

// Makes sure that a live agent has this rank's shared memory, starting one if there is none.
bool agent_client_ensure(void);
// Whether the agent that has the shared memory still exists.
bool agent_client_is_alive(void);
// Has the agent look at the slots, even if somebody has stopped it.
void agent_client_wake(void);

// Whether this process has ever handed its shared memory to an agent.
bool agent_client_is_joined(void);

// Gives the agent notice, and waits for its answer while it lives and for at most `patience`.
void agent_client_notify(struct rank_event *event, nanos patience);

// If the rank is being profiled, waits until that has been reported.
void agent_client_end_profile(void);
