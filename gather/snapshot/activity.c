#include "gather/snapshot/activity.h"

enum { BUSY_PERCENT = 20 };
#define WAKING_CPU (MILLISECOND / 5) // more than being stopped and read costs a thread

void activity_add(struct activity *activity, struct sample_digest digest) {
    if (activity->samples++ == 0)
        activity->first = activity->last = digest;
    activity->moved |= digest.place != activity->last.place;
    activity->moved |=
        activity->last.waiter_cpu && digest.waiter_cpu - activity->last.waiter_cpu > WAKING_CPU;
    activity->progressed |= digest.progress != activity->last.progress;
    activity->polled |= digest.failed_polls != activity->last.failed_polls;
    activity->runnable += digest.runnable;
    activity->in_kernel += digest.in_kernel;
    activity->last = digest;
}

int activity_cpu_percent(const struct activity *activity) {
    nanos span = activity->last.time - activity->first.time;
    return span > 0 ? (int)(100 * MAX(activity->last.cpu - activity->first.cpu, 0) / span) : -1;
}

// On an overloaded host a spinning rank gets little CPU time, but is always runnable. One that
// sleeps in a loop is runnable too, from each time that it wakes until it gets a core.
enum rank_flag activity_flag(const struct activity *activity) {
    if (activity->moved || activity->progressed)
        return RANK_MOVING;
    if (activity->samples && activity->in_kernel == activity->samples)
        return RANK_UNINTERRUPTIBLE;
    if (activity->samples < 2)
        return RANK_FLAG_COUNT;
    return 2 * activity->runnable > activity->samples ||
                   activity_cpu_percent(activity) >= BUSY_PERCENT
               ? RANK_SPINNING
               : RANK_BLOCKED;
}
