#include "gather/snapshot/activity.h"

enum { BUSY_PERCENT = 20 };

void watch_add(struct watch *watch, struct sighting sighting) {
    if (watch->looks++ == 0)
        watch->first = watch->last = sighting;
    watch->moved |= sighting.place != watch->last.place;
    watch->progressed |= sighting.progress != watch->last.progress;
    watch->polled |= sighting.failed_polls != watch->last.failed_polls;
    watch->runnable += sighting.runnable;
    watch->in_kernel += sighting.in_kernel;
    watch->last = sighting;
}

int watch_cpu_percent(const struct watch *watch) {
    nanos span = watch->last.time - watch->first.time;
    return span > 0 ? (int)(100 * MAX(watch->last.cpu - watch->first.cpu, 0) / span) : -1;
}

// On a crowded host a spinning rank gets little CPU time, but is always runnable. One that sleeps
// in a loop is runnable too, from each time that it wakes until it gets a core.
enum trait watch_activity(const struct watch *watch) {
    if (watch->moved || watch->progressed)
        return TRAIT_MOVING;
    if (watch->looks && watch->in_kernel == watch->looks)
        return TRAIT_UNINTERRUPTIBLE;
    if (watch->looks < 2)
        return TRAIT_COUNT;
    return 2 * watch->runnable > watch->looks || watch_cpu_percent(watch) >= BUSY_PERCENT
               ? TRAIT_SPINNING
               : TRAIT_BLOCKED;
}
