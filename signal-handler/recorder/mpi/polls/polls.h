// Shortcuts for polling loops. After a poll that has found nothing, the thread's record is already
// what the next poll from that place would write. A shortcut only counts such a poll, and leaves
// any other to the function's whole wrapper.
#pragma once

#pragma GCC visibility push(hidden)

// Return the shortcut for the function of this name, or `wrapper` if it has none. The second is for
// MPI_THREAD_MULTIPLE.
void *polls_bind_alone(const char *name, void *wrapper, void *next);
void *polls_bind_threaded(const char *name, void *wrapper, void *next);

#pragma GCC visibility pop
