// Waiting for a word of memory that another thread or process changes. Async-signal-safe.
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"

// Returns at once unless the word holds `value`.
static inline void futex_wait(_Atomic uint32_t *word, uint32_t value, nanos longest) {
    struct timespec timeout = clock_span(longest);
    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout);
}

static inline void futex_post(_Atomic uint32_t *word, uint32_t value) {
    *word = value;
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}
