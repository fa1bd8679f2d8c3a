// Hosts' clocks may be minutes apart, yet failures on different hosts must be put in order. So
// their times are taken by the one clock that all hosts can read: that of the job directory's file
// server. Without such a directory, the failure that led to the request comes first.
#pragma once

#include "gather/host/notify.h"

struct common_clock {
    nanos offset;       // from this host's wall clock
    nanos earliest;     // no failure of this host is put before it
    nanos request_time; // by this clock
};

// For a request that this host began to serve at `began`, by its monotonic clock.
struct common_clock common_clock_find(const struct notifier *notifier,
                                      const struct request *request, bool sent_here, nanos began);

static inline nanos common_clock_convert(const struct common_clock *clock, nanos wall) {
    return MAX(wall + clock->offset, clock->earliest);
}
