// Time as signed nanoseconds. The clock_* functions are async-signal-safe.
#pragma once

#include <stdint.h>
#include <time.h>

typedef int64_t nanos;
#define MILLISECOND ((nanos)1000000)
#define SECOND (1000 * MILLISECOND)

static inline nanos clock_read(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

// For deadlines. All processes of a host agree on it.
static inline nanos clock_now(void) {
    return clock_read(CLOCK_MONOTONIC);
}

// For comparing hosts, as far as their clocks agree.
static inline nanos clock_wall(void) {
    return clock_read(CLOCK_REALTIME);
}

static inline struct timespec clock_span(nanos span) {
    return span > 0 ? (struct timespec){span / SECOND, span % SECOND} : (struct timespec){0};
}

static inline void clock_pause(nanos span) {
    struct timespec time = clock_span(span);
    nanosleep(&time, NULL);
}

// A timeout for poll(): the milliseconds to `deadline`, rounded up, from 0 to a minute.
static inline int clock_timeout(nanos deadline) {
    nanos left = deadline - clock_now();
    return left <= 0 ? 0 : left > 60 * SECOND ? 60000 : (int)((left - 1) / MILLISECOND + 1);
}
