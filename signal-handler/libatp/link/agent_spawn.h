// Starting the host's agent, without the application noticing. Async-signal-safe.
#pragma once

#include "signal-handler/libatp/link/obstacle.h"

#define AGENT_PROGRAM "atp-agent"

// Starts an agent that listens on this bound socket, and closes the socket. Returns when the agent
// has been loaded, or that has failed, or it takes too long to wait for.
bool agent_spawn(int listener, struct obstacle *obstacle);
