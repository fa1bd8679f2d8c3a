// Finding a request in the shared memory's table, by its key.
#pragma once

#include "signal-handler/recorder/state.h"

enum { PROBE_LIMIT = 8 }; // keys in a cache line

static inline uint32_t probe_index(uint64_t key, uint32_t probe) {
    return request_home(key & ~AWAITED) ^ probe;
}

// The key's index, or NO_REQUEST.
RARE uint32_t request_search(uint64_t key) __attribute__((visibility("hidden")));
