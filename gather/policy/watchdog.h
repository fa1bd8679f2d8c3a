// The watchdog, which runs on the first host. When its own ranks have made no progress for the
// timeout it probes the other hosts, and only if none of them has does it ask for a report. Its
// deputies hear the same answers, and do the same a little later if it has not. Pure.
#pragma once

#include <stdbool.h>

#include "common/clock.h"

// Starts as {0}.
struct watchdog {
    nanos next_probe;
    nanos reported_at; // the standstill that still lasts was reported then; or 0
    bool confirmed;    // by the last probe
};

enum watchdog_step { WATCHDOG_WAITS, WATCHDOG_PROBES, WATCHDOG_REPORTS };

// `idle` is for how long this host's ranks have made no progress, or NOT_COUNTED.
enum watchdog_step watchdog_check(const struct watchdog *watchdog, nanos idle, nanos timeout,
                                  nanos now);

struct watchdog_answer {
    enum watchdog_step step; // that was taken
    nanos began;
    nanos idle; // of the whole job
    bool reported;
};
void watchdog_take_answer(struct watchdog *watchdog, struct watchdog_answer answer, nanos timeout,
                          nanos now);
