#include "gather/policy/watchdog.h"

#include "tree-merge/model/report.h"

enum watchdog_step watchdog_check(const struct watchdog *watchdog, nanos idle, nanos timeout,
                                  nanos now) {
    if (watchdog->confirmed)
        return WATCHDOG_REPORTS;
    bool is_overdue = idle != NOT_COUNTED && idle >= timeout;
    return is_overdue && now >= watchdog->next_probe ? WATCHDOG_PROBES : WATCHDOG_WAITS;
}

void watchdog_take_answer(struct watchdog *watchdog, struct watchdog_answer answer, nanos timeout,
                          nanos now) {
    bool probed = answer.step == WATCHDOG_PROBES;
    bool has_moved_since_report = probed && answer.idle < answer.began - watchdog->reported_at;
    if (has_moved_since_report)
        watchdog->reported_at = 0;
    if (answer.reported)
        watchdog->reported_at = answer.began;
    watchdog->confirmed = probed && answer.idle >= timeout && !watchdog->reported_at;
    watchdog->next_probe = now + (answer.idle < timeout ? timeout - answer.idle : timeout);
}
