// Reads from memory that a rank goes on writing, and may have filled with anything. Each value is
// fetched once, so that the one that is checked is the one that is used, and before whatever is
// read after it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SHARED_VALUE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

// The number of entries that are in use in an array of `limit`.
static inline uint32_t shared_count(const volatile void *count, uint32_t limit) {
    uint32_t value = SHARED_VALUE(*(const volatile uint32_t *)count);
    return value < limit ? value : limit;
}

// A bool that holds anything but 0 or 1 must not be loaded as one.
static inline bool shared_flag(const volatile void *flag) {
    return SHARED_VALUE(*(const volatile uint8_t *)flag) == 1;
}
