// Counts and times of calls, which are kept only while the job is profiled.
#pragma once

#include "signal-handler/recorder/state.h"

#pragma GCC visibility push(hidden)

// The thread's call has begun, at its `entered`.
void timing_enter(const struct thread_record *thread);
// Adds the thread record's newest call, which has just ended.
void timing_add(struct thread_record *thread, const struct operation *operation, bool failed);

static inline void timing_add_to(_Atomic uint64_t *sum, uint64_t amount) {
    if (recorder.threaded)
        atomic_fetch_add_explicit(sum, amount, memory_order_relaxed);
    else
        atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + amount,
                              memory_order_relaxed);
}

// Whether an entry of a hash table has this key, or was free and has it now.
static inline bool timing_claim(_Atomic uint64_t *entry, uint64_t key) {
    uint64_t found = atomic_load_explicit(entry, memory_order_relaxed);
    return found == key ||
           (!found && (atomic_compare_exchange_strong(entry, &found, key) || found == key));
}

#pragma GCC visibility pop
