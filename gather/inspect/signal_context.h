// The context that the kernel saves on a stack when it calls a signal's handler.
#pragma once

#include "gather/inspect/address_space.h"

// Reads one as far as the end of its registers.
bool signal_context_read(const struct address_space *space, uint64_t address, ucontext_t *context);
// Whether it is that of a thread with these registers.
bool signal_context_holds(const ucontext_t *context, const struct registers *registers);
// Searches `size` bytes from `start` for one that holds them. Returns its address, or 0.
uint64_t signal_context_find(const struct address_space *space, uint64_t start, size_t size,
                             const struct registers *registers, ucontext_t *context);
