// A rank that is process 1 of a pid namespace, or a subreaper, adopts every orphan below it. Its
// wait() would find the agent, and it would get the agent's SIGCHLD. So there the process between
// the two stays, as the agent's keeper. That has no exit signal, which hides it from wait(), and it
// never calls exec, which would give it one. Async-signal-safe.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Whether the calling process adopts orphans.
bool agent_keeper_is_needed(void);

// These are for the keeper, which has a copy of the rank's memory and blocks all signals.
// Before it starts the agent:
void agent_keeper_prepare(void);
// Afterwards, to give up all that it has inherited:
void agent_keeper_let_go(void);
// Reaps ATP's processes until the rank is gone.
void agent_keeper_serve(pid_t rank_pid);
