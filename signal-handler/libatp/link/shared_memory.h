// The rank's side of the memory that it shares with its agent. Async-signal-safe.
#pragma once

#include "signal-handler/shm/rank_shm.h"

// Maps rank.shm between two guard pages, as private memory at first. Fails with errno set.
bool shared_memory_create(void);

// In a forked child, puts fresh private memory in the place of the parent's.
void shared_memory_after_fork(void);

// Makes rank.shm shareable, at the same address and with the same contents. Returns its
// descriptor, which the caller closes, or -1 with errno set.
int shared_memory_export(void);

// Copies the rank's state into the memory, after clearing it if the application has overwritten
// it. Call this after changing that state, and before relying on the memory. It does nothing
// unless the rank is active.
void shared_memory_update(void);

// Leaves the memory to the agent, marked as abandoned, and goes on with empty memory in its place.
void shared_memory_abandon(void);
