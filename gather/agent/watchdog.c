#include "gather/agent/watchdog.h"

#include "gather/host/progress.h"

bool watchdog_check(const struct watchdog *watchdog, const struct local_ranks *ranks_here,
                    nanos timeout, enum purpose *purpose) {
    if (!timeout || !local_ranks_has(ranks_here, 0))
        return false;
    nanos idle = pulse_idle(ranks_here);
    *purpose = watchdog->confirmed ? PURPOSE_REPORT : PURPOSE_PROBE;
    return watchdog->confirmed ||
           (idle != NOT_COUNTED && idle >= timeout && clock_now() >= watchdog->next_probe);
}

void watchdog_settle(struct watchdog *watchdog, const struct incident *incident, nanos timeout) {
    nanos now = clock_now(), idle = incident->result->idle;
    bool probed = incident->request.purpose == PURPOSE_PROBE;
    if (probed && idle < incident->request.time - watchdog->reported_at)
        watchdog->reported_at = 0;
    if (incident->result->reported)
        watchdog->reported_at = incident->request.time;
    watchdog->confirmed = probed && idle >= timeout && !watchdog->reported_at;
    watchdog->next_probe = now + (idle < timeout ? timeout - idle : timeout);
}
