// A copy of the end of what a rank has printed, which says why it failed more often than not.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/clock.h"

enum output_stream { OUTPUT_STANDARD, OUTPUT_ERROR, OUTPUT_STREAM_COUNT };

// Enough for an error message with a backtrace after it.
enum { OUTPUT_TAIL_SIZE = 8192 };

struct output_tail {
    _Atomic uint64_t size;       // of all that was written
    _Atomic nanos time;          // of the last write, by the monotonic clock
    char text[OUTPUT_TAIL_SIZE]; // a ring: byte N is at N % OUTPUT_TAIL_SIZE
};

// How far the output had come at some moment. What a signal handler prints later is not the reason.
struct output_mark {
    uint64_t sizes[OUTPUT_STREAM_COUNT];
    nanos times[OUTPUT_STREAM_COUNT];
    uint64_t unflushed, unflushed_size; // where in the rank the rest of stdout waits in its buffer
};

// Async-signal-safe.
static inline struct output_mark output_mark_of(const struct output_tail *tails) {
    struct output_mark mark = {0};
    for (enum output_stream stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
        mark.sizes[stream] = tails[stream].size;
        mark.times[stream] = tails[stream].time;
    }
    return mark;
}
