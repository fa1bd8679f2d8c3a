// A rank's connection to its host's agent. Async-signal-safe.
#pragma once

#include "signal-handler/libatp/link/obstacle.h"
#include "signal-handler/shm/rank_shm.h"

// Makes sure that a live agent has this rank's shared memory, starting one if there is none.
bool agent_client_join(struct obstacle *obstacle);
// Has the agent forget this rank, which can then join another job's.
void agent_client_leave(void);
// The same, and gives an agent that has no other rank a moment to tidy up and end.
void agent_client_see_out(void);
// Whether this process has ever handed its shared memory to an agent.
bool agent_client_has_joined(void);
// Whether this process has started the agent that it joined last.
bool agent_client_started_agent(void);
// Whether the agent that has the shared memory still exists.
bool agent_client_is_alive(void);

// Has the agent look at its ranks' shared memory, even if somebody has stopped it.
void agent_client_wake(void);

// Raises an event, and waits for the answer while the agent lives and for at most `patience`.
void agent_client_notify(enum rank_event_kind event, nanos patience);

// If the rank is being profiled, waits until the profile has been reported.
void agent_client_end_profile(void);
// Waits for the answers to what has been asked of PMIx in this rank's name. Once the rank
// `is_leaving`, nothing more is asked, and it waits for that connection to be finalized too.
void agent_client_await_pmix(bool is_leaving);

// Hands over the memory in which this rank leaves the events of a trace.
void agent_client_share_trace(int memory);
