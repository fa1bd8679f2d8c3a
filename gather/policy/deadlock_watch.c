#include "gather/policy/deadlock_watch.h"

#include "common/memory.h"

static nanos gap_between_probes(const struct deadlock_watch *watch, struct host_waits waits,
                                nanos now) {
    nanos age_when_probed = waits.shortest - (now - watch->probed_at);
    nanos backoff = MIN(age_when_probed, waits.is_only_sender ? LONGEST_BLIND_GAP : INT64_MAX);
    nanos gap = MIN(MAX(backoff, PROBE_SHARE * watch->probe_took), LONGEST_PROBE_GAP);
    return MAX(gap - SHORTEST_PROBE_GAP, 0) + deadlock_patience(waits.is_first);
}

enum watchdog_step deadlock_watch_check(const struct deadlock_watch *watch, struct host_waits waits,
                                        nanos now) {
    if (watch->confirmed)
        return WATCHDOG_REPORTS;
    bool is_due =
        !watch->probed_at || now >= watch->probed_at + gap_between_probes(watch, waits, now);
    return waits.shortest && is_due && !watch->reported ? WATCHDOG_PROBES : WATCHDOG_WAITS;
}

void deadlock_watch_take_answer(struct deadlock_watch *watch, struct watchdog_answer answer,
                                bool is_confirmed, nanos now) {
    // A report that refutes its probe costs more than that probe did, and so counts with it.
    if (answer.step == WATCHDOG_PROBES || !watch->probed_at)
        watch->probed_at = answer.began;
    watch->probe_took = now - watch->probed_at;
    watch->confirmed = answer.step == WATCHDOG_PROBES && is_confirmed;
    watch->reported |= answer.reported;
}
