#include "gather/profile/cpu_use.h"

#include "common/files.h"

void cpu_use_read(struct cpu_use *use, pid_t pid, pid_t lead, bool counts) {
    char text[96], *rest;
    if (file_peek(short_format("/proc/%d/task/%d/schedstat", pid, lead).text, text, sizeof text) <=
        0)
        return;
    use->lead_time = strtoll(text, &rest, 10);
    nanos delay = strtoll(rest, NULL, 10);
    if (counts && lead == use->lead)
        use->delay += delay - use->lead_delay;
    use->lead = counts ? lead : 0;
    use->lead_delay = delay;
}

void cpu_use_read_others(struct cpu_use *use, pid_t pid) {
    enum { BUSY_PERCENT = 5 };
    clockid_t clock;
    if (clock_getcpuclockid(pid, &clock) != 0)
        return;
    nanos now = clock_now(), others = clock_read(clock) - use->lead_time;
    use->is_threaded |= use->others_read_at && 100 * (others - use->others_time) >
                                                   BUSY_PERCENT * (now - use->others_read_at);
    use->others_time = others;
    use->others_read_at = now;
}

void cpu_use_add_cpus(struct cpu_use *use, pid_t tid) {
    cpu_set_t own;
    if (sched_getaffinity(tid, sizeof own, &own) == 0)
        CPU_OR(&use->cpus, &use->cpus, &own);
}
