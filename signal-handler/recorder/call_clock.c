#include "signal-handler/recorder/call_clock.h"

// All counters tick between 0.1 and 10 times a nanosecond.
enum { REACH = 1 << 17, QUICK_READING = 1 << 10, RATE_LIMIT = 10 };
#define RATE_INTERVAL (10 * MILLISECOND)

// A hypervisor takes microseconds to answer.
static bool may_use_ticks(void) {
    static _Atomic int answer;
    if (!answer)
        answer = ticks_are_steady() ? 1 : -1;
    return answer > 0;
}

// A rate is used once two intervals agree on it. One in which the host was suspended, or the thread
// moved to a processor with another count, agrees with none.
static void measure_rate(struct call_clock *clock) {
    enum { AGREEMENT = 1 << 10 };
    double tick = (double)(clock->anchor.time - clock->measured.time) /
                  (double)(clock->anchor.ticks - clock->measured.ticks + 1);
    bool is_plausible = tick > 1.0 / RATE_LIMIT && tick < RATE_LIMIT;
    uint64_t before = clock->tick;
    clock->tick = is_plausible ? (uint64_t)(tick * (double)(1ULL << TICK_FRACTION_BITS)) : 0;
    bool agrees = MAX(before, clock->tick) - MIN(before, clock->tick) < before / AGREEMENT;
    clock->reach = agrees ? REACH : 0;
    clock->measured = clock->anchor;
}

nanos call_clock_read(void) {
    struct call_clock *clock = &atp_recorder_thread.clock;
    if (!may_use_ticks())
        return clock_now();
    uint64_t before = ticks_read();
    nanos now = clock_now();
    uint64_t taken = ticks_read() - before;
    if (taken > QUICK_READING) // so the two do not belong together
        return now;
    clock->anchor = (struct clock_reading){before + taken / 2, now};
    if (now - clock->measured.time >= RATE_INTERVAL)
        measure_rate(clock);
    return now;
}
