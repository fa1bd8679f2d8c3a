#include "gather/agent/agentless.h"

#include <unistd.h>

#include "common/proc.h"
#include "common/settings.h"
#include "gather/core/core_request.h"
#include "gather/launcher/find_ranks.h"
#include "gather/profile/profiler.h"
#include "gather/protocol/request.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

struct schedule {
    struct profiler *profiler;
    nanos due, end;
};

static bool take_turn(void *state) {
    struct schedule *schedule = state;
    clock_pause(schedule->due - clock_now());
    schedule->due = profiler_look(schedule->profiler);
    return schedule->due && schedule->due < schedule->end;
}

static void profile(struct report *part, target_list ranks, const struct request *request) {
    struct profiler *profiler =
        profiler_create(ranks.items, ranks.count,
                        schedule_start(MAX(request->interval, MILLISECOND), false, ranks.count,
                                       proc_usable_cpus()));
    capture_as_tracer(take_turn,
                      &(struct schedule){profiler, clock_now(), clock_now() + request->duration});
    profiler_report(profiler, part);
    profiler_destroy(profiler);
}

int agentless_snapshot(const char *job_id, const char *search, char *order) {
    struct request request;
    struct settings settings;
    if (!request_decode(&(struct buffer){order, strlen(order), 0}, &request))
        return error_print(EXIT_USAGE, "the order cannot be read");
    settings_read(&settings, NULL);
    nanos deadline = clock_now() + request_own_work(&request);
    AUTO_REPORT struct report *part = report_create();
    part->job_id = intern(job_id);
    part->time = request.time;
    part->size = 1;
    target_list ranks = find_ranks(search, &part->size);
    if (ranks.count) {
        part->command = snapshot_command(ranks.items[0].pid);
        if (request.duration)
            profile(part, ranks, &request);
        else
            snapshot_take(
                part, ranks.items, ranks.count,
                (struct snapshot_plan){.samples = request.samples, .interval = request.interval});
    }
    ARRAY_EACH (target, ranks)
        core_request_write_live(&request, &settings, target, deadline, part);
    free(ranks.items);
    AUTO(buffer_release) struct buffer out = {0};
    buffer_add(&out, AGENTLESS_SNAPSHOT_MARK);
    report_pack(part, &out);
    return file_write_all(STDOUT_FILENO, out.data, out.size) ? EXIT_SUCCESS : EXIT_FAILURE;
}
