// Under Yama's scope 1, a process may be traced only by its ancestors and by one that it names.
#pragma once

#include <sys/types.h>

// Names the agent, which lets its workers in too. Async-signal-safe.
void tracer_admit(pid_t agent);
