#include "gather/agent/watchdog.h"

#include "gather/host/progress.h"

bool watchdog_check(const struct watchdog *watchdog, const struct roster *roster, nanos timeout,
                    enum purpose *purpose) {
    if (!timeout || !roster_has(roster, 0))
        return false;
    nanos idle = pulse_idle(roster);
    *purpose = watchdog->confirmed ? PURPOSE_REPORT : PURPOSE_PROBE;
    return watchdog->confirmed ||
           (idle != NOT_COUNTED && idle >= timeout && clock_now() >= watchdog->next_probe);
}

void watchdog_settle(struct watchdog *watchdog, const struct incident *incident, nanos timeout) {
    nanos now = clock_now(), idle = incident->result->idle;
    bool probed = incident->bell.purpose == PURPOSE_PROBE;
    if (probed && idle < incident->bell.time - watchdog->reported_at)
        watchdog->reported_at = 0;
    if (incident->result->reported)
        watchdog->reported_at = incident->bell.time;
    watchdog->confirmed = probed && idle >= timeout && !watchdog->reported_at;
    watchdog->next_probe = now + (idle < timeout ? timeout - idle : timeout);
}
