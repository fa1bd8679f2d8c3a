// Spreads work on many ranks over the host's CPUs. It pays for reading /proc, where most of the
// time is the kernel's.
#pragma once

#include <stddef.h>

// Calls `work` for each of `count` items of `size` bytes, in any order and on several threads.
// So it must not intern strings or open binaries.
void parallel_each(void *items, size_t count, size_t size, void (*work)(void *item));
