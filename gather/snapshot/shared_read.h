// Reads from memory that a rank goes on writing, and may have filled with anything. Each value is
// fetched once, so that the one that is checked is the one that is used.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The number of entries that are in use in an array of `limit`.
static inline uint32_t shared_count(const volatile void *count, uint32_t limit) {
    uint32_t value = *(const volatile uint32_t *)count;
    return value < limit ? value : limit;
}

// A bool that holds anything but 0 or 1 must not be loaded as one.
static inline bool shared_flag(const volatile void *flag) {
    return *(const volatile uint8_t *)flag == 1;
}

#define SHARED_VALUE(field) (*(const volatile __typeof__(field) *)&(field))
