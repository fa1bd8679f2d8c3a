// The monotonic clock for timing calls. Reading that twice is most of what a timed call costs. So
// for a short while after each reading, the time is worked out from the processor's counter. It is
// then within some tens of nanoseconds, and always rises within a thread.
#pragma once

#include "common/clock.h"
#include "common/memory.h"
#include "signal-handler/recorder/state.h"
#include "ticks.h"

#pragma GCC visibility push(hidden)

enum { TICK_FRACTION_BITS = 32 };

// Reads the clock itself.
nanos call_clock_read(void);

static ALWAYS_INLINE nanos call_clock_now(void) {
    struct call_clock *clock = &atp_recorder_thread.clock;
    uint64_t ticks = ticks_read() - clock->anchor.ticks;
    nanos now = LIKELY(ticks < clock->reach)
                    ? clock->anchor.time + (nanos)(ticks * clock->tick >> TICK_FRACTION_BITS)
                    : call_clock_read();
    return clock->latest = MAX(now, clock->latest + 1);
}

#pragma GCC visibility pop
