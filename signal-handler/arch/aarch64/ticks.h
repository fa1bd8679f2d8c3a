// No counter is known to be quicker to read here than the clock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t ticks_read(void) {
    return 0;
}

static inline bool ticks_are_steady(void) {
    return false;
}
