// The faults that the application's handlers are working on. None is a crash unless the rank ends
// inside its handler. Async-signal-safe.
#pragma once

#include "signal-handler/shm/rank_shm.h"

// Lives in the frame that calls the handler.
struct handler_call {
    volatile uint64_t canary;
    struct pending_fault *pending;
};

// These go around the call of a handler. The second is missed if the handler leaves by a jump.
void pending_fault_begin(struct handler_call *call, const siginfo_t *info,
                         const ucontext_t *context);
void pending_fault_end(struct handler_call *call);

// The first fault in whose handler the calling thread was when it had these registers, or NULL.
// `sp` is its stack pointer from before any switch to a stack of ATP's.
// It may unwind the stack, so it is for a thread that is about to end the process.
const struct fault *pending_fault_around(const struct registers *registers, bool interrupted,
                                         uint64_t sp);

// If `fault` is only an earlier one that its handler has raised again, that one. Else `fault`.
const struct fault *pending_fault_original(const struct fault *fault, bool is_fatal);
