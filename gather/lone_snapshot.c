#include "gather/lone_snapshot.h"

#include "common/proc.h"
#include "common/settings.h"
#include "gather/bell.h"
#include "gather/host_cores.h"
#include "gather/profiler.h"
#include "gather/rank_search.h"
#include "gather/snapshot.h"
#include "tree-merge/intern.h"
#include "tree-merge/json.h"

static void profile(struct report *part, target_list ranks, const struct bell *bell) {
    struct profiler *profiler =
        profiler_create(ranks.items, ranks.count, MAX(bell->interval, MILLISECOND));
    for (nanos end = clock_now() + bell->duration, due;
         (due = profiler_look(profiler)) && due < end;)
        clock_pause(due - clock_now());
    profiler_report(profiler, part);
    profiler_destroy(profiler);
}

int lone_snapshot(const char *job_id, const char *search, char *order) {
    struct bell bell;
    struct settings settings;
    if (!bell_decode(&(struct buffer){order, strlen(order), 0}, &bell))
        return complain(EXIT_USAGE, "the order cannot be read");
    settings_read(&settings, NULL);
    nanos deadline = clock_now() + bell_own_work(&bell);
    AUTO_REPORT struct report *part = report_create();
    part->job_id = intern(job_id);
    part->time = bell.time;
    part->size = 1;
    target_list ranks = rank_search(search, &part->size);
    if (ranks.count) {
        part->command = snapshot_command(ranks.items[0].pid);
        if (bell.duration)
            profile(part, ranks, &bell);
        else
            snapshot_take(
                part, ranks.items, ranks.count,
                (struct snapshot_plan){.samples = bell.samples, .interval = bell.interval});
    }
    ARRAY_EACH (target, ranks)
        host_core_write_live(&bell, &settings, target, deadline, part);
    free(ranks.items);
    AUTO(buffer_release) struct buffer out = {0};
    buffer_add(&out, LONE_SNAPSHOT_MARK);
    report_pack(part, &out);
    return file_write_all(STDOUT_FILENO, out.data, out.size) ? EXIT_SUCCESS : EXIT_FAILURE;
}
