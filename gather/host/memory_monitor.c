#include "gather/host/memory_monitor.h"

#include "common/files.h"

#define OOM_INTERVAL (10 * SECOND)
enum { RANKS_AT_ONCE = 4 };

static uint64_t count_oom_kills(void) {
    char text[16 << 10];
    const char *line =
        file_peek("/proc/vmstat", text, sizeof text) > 0 ? strstr(text, "\noom_kill ") : NULL;
    return line ? strtoull(line + strlen("\noom_kill "), NULL, 10) : 0;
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
    if (monitor->oom_read_at && now <= monitor->oom_read_at + OOM_INTERVAL)
        return;
    uint64_t kills = count_oom_kills();
    monitor->oom_kills[0] = monitor->oom_read_at ? monitor->oom_kills[1] : kills;
    monitor->oom_kills[1] = kills;
    monitor->oom_read_at = now;
}

bool memory_monitor_saw_oom_kill(const struct local_ranks *ranks) {
    return count_oom_kills() > ranks->memory.oom_kills[0];
}
