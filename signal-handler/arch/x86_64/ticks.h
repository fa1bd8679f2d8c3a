// A counter that is quicker to read than the clock, since nothing waits for it.
#pragma once

#include <cpuid.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t ticks_read(void) {
    return __builtin_ia32_rdtsc();
}

// Whether its rate is the same at any speed of the processor.
static inline bool ticks_are_steady(void) {
    enum { INVARIANT_TSC = 1 << 8 };
    unsigned unused, features = 0;
    __get_cpuid(0x80000007, &unused, &unused, &unused, &features);
    return features & INVARIANT_TSC;
}
