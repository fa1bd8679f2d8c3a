// A rank's side of its link to the host's agent. All of it is async-signal-safe, and none of it
// waits for the agent.
#pragma once

#include <stdbool.h>

// Makes sure that a live agent has this rank's slot, starting one if there is none.
bool agent_link_ensure(void);
// Whether the agent that has the slot still exists.
bool agent_link_is_alive(void);
// Has the agent look at the slots, even if somebody has stopped it.
void agent_link_wake(void);
