// Seeded random numbers (splitmix64), the same on every machine.
#pragma once

#include <stdint.h>

#include "common/memory.h"

struct seed {
    uint64_t state;
};

// A number from 0 up to, but not including, `sides`.
static inline uint32_t roll(struct seed *seed, uint64_t sides) {
    uint64_t value = seed->state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return (value ^ value >> 31) % sides;
}

#define PICK(seed, array) ((array)[roll(seed, COUNT_OF(array))])
