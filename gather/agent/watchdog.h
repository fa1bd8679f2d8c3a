// The watchdog, which runs on the first host. When its own ranks have made no progress for the
// timeout it asks the other hosts, and only if none of them has does it ring for a report.
#pragma once

#include "gather/worker/worker.h"

struct watchdog {
    nanos next_probe;
    nanos reported_at; // of the standstill that still lasts, or 0
    bool confirmed;    // by the last probe
};

// Returns true, with the purpose, if a request is due.
bool watchdog_check(const struct watchdog *watchdog, const struct local_ranks *ranks_here,
                    nanos timeout, enum purpose *purpose);

// Takes the result of one of its own incidents.
void watchdog_settle(struct watchdog *watchdog, const struct incident *incident, nanos timeout);
