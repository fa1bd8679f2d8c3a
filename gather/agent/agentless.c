#include "gather/agent/agentless.h"

#include <unistd.h>

#include "common/log.h"
#include "common/proc.h"
#include "common/settings.h"
#include "gather/agent/shelter.h"
#include "gather/core/core_request.h"
#include "gather/launcher/find_ranks.h"
#include "gather/profile/profiler.h"
#include "gather/protocol/request.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/intern.h"

struct sampling {
    struct profiler *profiler;
    nanos due, end;
};

static bool take_turn(void *state) {
    struct sampling *sampling = state;
    clock_pause(sampling->due - clock_now());
    sampling->due = profiler_capture(sampling->profiler);
    return sampling->due && sampling->due < sampling->end;
}

static void profile(struct report *part, target_list ranks, const struct request *request) {
    struct profiler *profiler =
        profiler_create(ranks.items, ranks.count,
                        schedule_start(MAX(request->interval, MILLISECOND), false, ranks.count,
                                       proc_usable_cpus()));
    profiler_count_events(profiler, request->counters);
    capture_as_tracer(take_turn,
                      &(struct sampling){profiler, clock_now(), clock_now() + request->duration});
    profiler_report(profiler, part);
    profiler_destroy(profiler);
}

int agentless_snapshot(const char *job_id, const char *search, char *encoded_request) {
    struct request request;
    struct settings settings;
    if (!request_decode(&(struct buffer){encoded_request, strlen(encoded_request), 0}, &request))
        return error_print(EXIT_USAGE, "the request is of another version of ATP");
    shelter_enter();
    settings_read(&settings, NULL);
    log_start(settings.log_dir, "snapshot", NULL);
    log_set_job(job_id);
    nanos deadline = clock_now() + request_own_work(&request);
    AUTO_REPORT struct report *part = report_create();
    part->job_id = intern(job_id);
    part->time = request.time;
    part->size = 1;
    target_list ranks = find_ranks(search, &part->size);
    log_line("%zu ranks match %s", ranks.count, search);
    if (ranks.count) {
        part->command = snapshot_command(ranks.items[0].pid);
        part->run = snapshot_run(&ranks.items[0]);
        if (request_type(&request)->part == PART_PROFILE)
            profile(part, ranks, &request);
        else
            snapshot_take(part, ranks.items, ranks.count,
                          (struct snapshot_plan){
                              .samples = request.samples,
                              .interval = request.interval,
                              .values_time = settings.values ? request_values_time(&request) : 0});
    }
    ARRAY_EACH (target, ranks)
        core_request_write_live(&request, &settings, target, deadline, part);
    free(ranks.items);
    AUTO(buffer_release) struct buffer out = {0};
    buffer_add(&out, AGENTLESS_SNAPSHOT_MARK);
    report_pack(part, &out);
    return file_write_all(STDOUT_FILENO, out.data, out.size) ? EXIT_SUCCESS : EXIT_FAILURE;
}
