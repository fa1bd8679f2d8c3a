// What all of a recorder shares, whichever library's calls it records.
#pragma once

#include "signal-handler/recorder/recorder.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define RARE __attribute__((cold, noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), true)

#pragma GCC visibility push(hidden)

struct recorder_state {
    struct recorder_shm *shm;
    bool recording; // otherwise calls are only counted
    bool threaded;  // several threads may be in the library at once
};
extern struct recorder_state recorder;

// A handle of any kind as a number.
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

#pragma GCC visibility pop
