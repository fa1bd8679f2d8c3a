// What lies where in the signal frames and call frames of aarch64. Async-signal-safe.
#pragma once

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

// No function may keep data below the stack pointer.
enum { RED_ZONE = 0 };
enum { SIGNAL_FRAME_ALIGNMENT = 16 };

// After the general registers, a context has a list of records, each with its kind and size.
// Returns the first of a kind that has at least `size` bytes, or NULL.
static inline void *context_record(const mcontext_t *context, uint32_t magic, size_t size) {
    for (size_t at = 0; at + size <= sizeof context->__reserved;) {
        struct _aarch64_ctx *record = (struct _aarch64_ctx *)(context->__reserved + at);
        if (record->magic == magic && record->size >= size)
            return record;
        if (!record->magic || !record->size || record->size % SIGNAL_FRAME_ALIGNMENT)
            break;
        at += record->size;
    }
    return NULL;
}

// The exception's syndrome, and the class that it begins with.
static inline uint64_t context_trap_error(const ucontext_t *context) {
    const struct esr_context *record =
        context_record(&context->uc_mcontext, ESR_MAGIC, sizeof *record);
    return record ? record->esr : 0;
}

static inline uint64_t context_trap(const ucontext_t *context) {
    return (uint32_t)context_trap_error(context) >> 26;
}

// Where the interrupted registers are, given the stack pointer that the kernel starts a handler
// with.
static inline ucontext_t *signal_entry_context(uintptr_t sp) {
    return (ucontext_t *)(sp + sizeof(siginfo_t));
}

// The same, given the stack pointer that a signal handler returns with.
static inline const ucontext_t *signal_frame_context(uintptr_t sp) {
    return signal_entry_context(sp);
}

// Corrects the pointers of a signal's frame into itself, once it has moved by `shift` bytes. Long
// vector registers do not fit into the list of records, which then points to the rest.
static inline void context_after_move(ucontext_t *context, uintptr_t shift) {
    struct extra_context *extra = context_record(&context->uc_mcontext, EXTRA_MAGIC, sizeof *extra);
    if (extra)
        extra->datap += shift;
}

// Where a function's return address is, given its __builtin_frame_address(0).
static inline const uintptr_t *frame_return_address(uintptr_t frame) {
    return (const uintptr_t *)frame + 1;
}
