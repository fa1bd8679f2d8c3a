// The watchdog without a timeout. A deadlock begins when a rank begins to wait, so a host asks for
// a probe when one of its ranks has waited a while, and ever more rarely as that wait goes on. Only
// a probe that finds a certain deadlock leads to a report. Pure.
#pragma once

#include "gather/policy/watchdog.h"

// Starts as {0}.
struct deadlock_watch {
    nanos probed_at, probe_took; // by any host
    bool confirmed;              // by a probe of this host's
    bool reported;               // a deadlock never ends, so once is enough
};

#define SHORTEST_PROBE_GAP (5 * SECOND)
#define LONGEST_PROBE_GAP (600 * SECOND)
#define LONGEST_BLIND_GAP (30 * SECOND) // for the only sender
// Only the first host's requests can be collected in a tree, so the others let it go first.
#define FIRST_HOST_LEAD SECOND
// Probes take up at most one part in so many of the time, however large or slow the job is.
enum { PROBE_SHARE = 5 };

// How long a rank waits before that is worth a probe.
static inline nanos deadlock_patience(bool is_first) {
    return SHORTEST_PROBE_GAP + (is_first ? 0 : FIRST_HOST_LEAD);
}

struct host_waits {
    nanos shortest; // of those that have outlasted the patience; 0 if none has
    bool is_first;
    bool is_only_sender; // other hosts cannot ask for a probe when their ranks begin to wait
};
enum watchdog_step deadlock_watch_check(const struct deadlock_watch *watch, struct host_waits waits,
                                        nanos now);

// Every host takes the answer, whichever has asked. `is_confirmed` only on the one that has.
void deadlock_watch_take_answer(struct deadlock_watch *watch, struct watchdog_answer answer,
                                bool is_confirmed, nanos now);
