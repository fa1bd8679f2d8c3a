// What lies where in the signal frames and call frames of x86-64. Async-signal-safe.
#pragma once

#include <stdint.h>
#include <ucontext.h>

// A function may keep data this far below the stack pointer.
enum { RED_ZONE = 128 };
// Of the vector registers in a signal's frame.
enum { SIGNAL_FRAME_ALIGNMENT = 64 };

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

// The same, given the stack pointer that the kernel starts a handler with.
static inline ucontext_t *signal_entry_context(uintptr_t sp) {
    return (ucontext_t *)(sp + sizeof(uintptr_t));
}

// Corrects the pointers of a signal's frame into itself, once it has moved by `shift` bytes.
static inline void context_after_move(ucontext_t *context, uintptr_t shift) {
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)context->uc_mcontext.fpregs + shift);
}

// Where a function's return address is, given its __builtin_frame_address(0).
static inline const uintptr_t *frame_return_address(uintptr_t frame) {
    return (const uintptr_t *)frame + 1;
}
