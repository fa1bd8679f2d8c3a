#include "signal-handler/libatp/delivery/signal_frame.h"

#include <errno.h>
#include <string.h>

#include "signal-handler/arch/registers.h"
#include "signal-handler/libatp/delivery/altstack.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/signals.h"
#include "stack_frames.h"

bool handler_bypasses_libc(const struct sigaction *action) {
    const struct link_map *object = loaded_elf_containing(action->sa_handler);
    return object && loaded_elf_symbol(loaded_elf_of(object), "_cgo_topofstack");
}

static bool is_on(const stack_t *stack, uintptr_t sp) {
    return sp - 1 - (uintptr_t)stack->ss_sp < stack->ss_size;
}

static bool belongs_on(const stack_t *stack, const struct sigaction *action) {
    return action->sa_flags & SA_ONSTACK &&
           (!altstack_is_ours(stack) || handler_bypasses_libc(action));
}

// The kernel writes there, which grows a stack as delivering a signal would.
static bool overwrite_word(uintptr_t address) {
    int saved = errno;
    bool written = syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, address, KERNEL_MASK_SIZE) == 0;
    errno = saved;
    return written;
}

static bool has_room(uintptr_t start, size_t size) {
    enum { SMALLEST_PAGE = 4096 };
    for (size_t offset = size - KERNEL_MASK_SIZE;; offset -= SMALLEST_PAGE) {
        if (!overwrite_word(start + offset))
            return false;
        if (offset < SMALLEST_PAGE)
            return overwrite_word(start);
    }
}

ptrdiff_t signal_frame_place(const struct sigaction *action, ucontext_t *context, char *frame) {
    // Otherwise another handler has found ours in the kernel, and calls it like any function.
    bool is_from_kernel = context == signal_entry_context((uintptr_t)frame);
    if (!is_from_kernel)
        return 0;
    const stack_t *alternate = &context->uc_stack;
    uintptr_t free_below = context_register(context, REGISTER_SP) - RED_ZONE;
    bool has_switched = is_on(alternate, (uintptr_t)frame) && !is_on(alternate, free_below);
    if (!has_switched || belongs_on(alternate, action))
        return 0;
    uintptr_t end = (uintptr_t)alternate->ss_sp + alternate->ss_size;
    uintptr_t shift = (free_below - end) & -(uintptr_t)SIGNAL_FRAME_ALIGNMENT;
    uintptr_t copy = (uintptr_t)frame + shift;
    size_t size = end - (uintptr_t)frame;
    if (!has_room(copy, size))
        return FRAME_HAS_NO_ROOM;
    memcpy((void *)copy, frame, size);
    context_after_move(signal_entry_context(copy), shift);
    return (ptrdiff_t)shift;
}
