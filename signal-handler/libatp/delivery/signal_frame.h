// The kernel delivers some signals on an alternate stack only for ATP's sake. Their frames are
// moved to where the application's handler would have had them. Async-signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

// The kernel could not have delivered the signal without ATP, and would have killed the process.
enum { FRAME_HAS_NO_ROOM = 1 };

// Copies the frame that starts at `frame` to the interrupted stack, if that is where `action` would
// have run. Returns the distance to the copy, 0 if the frame is in its place, or FRAME_HAS_NO_ROOM.
ptrdiff_t signal_frame_place(const struct sigaction *action, ucontext_t *context, char *frame);

// Go asks the kernel for the alternate stack and sets the signal mask by itself, past all wrappers.
// So it has taken ATP's stack for its own, and its handlers must run there, with their true mask.
bool handler_bypasses_libc(const struct sigaction *action);
