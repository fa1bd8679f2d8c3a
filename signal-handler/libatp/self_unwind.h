// A thread unwinds itself, safe from faults and stalls of the unwinder.
#pragma once

#include "signal-handler/shm/rank_shm.h"

// Loads the unwinder. Not async-signal-safe.
void self_unwind_prepare(void);

// Walks the stack from these registers, which are those of a signal if `interrupted`. Returns false
// if the walk stalled or faulted, or if another thread is in here. Async-signal-safe.
bool self_unwind(const struct registers *registers, bool interrupted, struct trace *trace);

// Walks likewise, up to the frame of the signal whose handler was given `context`.
enum frame_search { FRAME_FOUND, FRAME_ABSENT, FRAME_NOT_REACHED };
enum frame_search self_unwind_find(const struct registers *registers, bool interrupted,
                                   const ucontext_t *context);

// Whether one of the `depth` innermost frames under a signal is in the function at `code`.
bool self_unwind_has_caller(const struct registers *registers, uintptr_t code, size_t size,
                            unsigned depth);

// For signal handlers: does not return if the signal shows that this thread's walk has gone wrong,
// and returns true if the signal was only the walk's timer.
bool self_unwind_intercept(const siginfo_t *info);
