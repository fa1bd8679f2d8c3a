// What lies where in the signal frames and call frames of x86-64. Async-signal-safe.
#pragma once

#include <stdint.h>
#include <ucontext.h>

// The kernel needs at least this much stack to deliver a signal.
enum { SIGNAL_FRAME_SIZE = 2048 };

// The processor's exception vector, and the error code that came with it.
static inline uint64_t context_trap(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_TRAPNO];
}

static inline uint64_t context_trap_error(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_ERR];
}

// Where the interrupted registers are, given the stack pointer that a signal handler returns with.
static inline const ucontext_t *signal_frame_context(uintptr_t sp) {
    return (const ucontext_t *)sp;
}

// Where a function's return address is, given its __builtin_frame_address(0).
static inline const uintptr_t *frame_return_address(uintptr_t frame) {
    return (const uintptr_t *)frame + 1;
}
