#include "gather/host/memory_monitor.h"

#define OOM_INTERVAL (10 * SECOND)
enum { RANKS_AT_ONCE = 4 };

void memory_monitor_admit(struct local_rank *rank) {
    rank->cgroup = cgroup_of_process(rank->target.pid);
    rank->oom_kills[0] = rank->oom_kills[1] = cgroup_oom_kills(&rank->cgroup);
}

static void read_rss(struct local_rank *rank) {
    uint64_t resident, size; // a dying process has none
    if (!rank->gone && proc_memory(rank->target.pid, &resident, &size) && size) {
        rank->size = size >> 10;
        rank->rss = resident >> 10;
    }
}

void memory_monitor_read(struct local_ranks *ranks) {
    struct memory_monitor *monitor = &ranks->memory;
    for (size_t i = 0; i < MIN(ranks->list.count, RANKS_AT_ONCE); i++)
        read_rss(&ranks->list.items[monitor->next_rank++ % ranks->list.count]);
    nanos now = clock_now();
    if (now <= monitor->oom_read_at + OOM_INTERVAL)
        return;
    monitor->oom_read_at = now;
    ARRAY_EACH (rank, ranks->list) {
        bool shares_cgroup = rank > ranks->list.items && rank[-1].cgroup.path == rank->cgroup.path;
        rank->oom_kills[0] = rank->oom_kills[1];
        rank->oom_kills[1] =
            shares_cgroup ? rank[-1].oom_kills[1] : cgroup_oom_kills(&rank->cgroup);
    }
}

bool memory_monitor_saw_oom_kill(const struct local_rank *rank) {
    return cgroup_oom_kills(&rank->cgroup) > rank->oom_kills[0];
}

struct short_string memory_monitor_blame(bool has_cgroup, uint64_t limit) {
    return short_format(
        "the kernel's out-of-memory killer struck %s%s%s just then: the likely cause",
        has_cgroup ? "in its cgroup" : "on its host", limit ? " of " : "",
        limit ? size_phrase(limit).text : "");
}
