#include "gather/agent/profiling.h"

#include <errno.h>

#include "common/log.h"
#include "gather/agent/worker_process.h"
#include "gather/host/job_stderr.h"
#include "gather/profile/profiler.h"

enum { FAILURE_LIMIT = 3 };

bool profiling_is_broken(const struct profiling *profiling) {
    return profiling->failures >= FAILURE_LIMIT;
}

static void note_failure(struct profiling *profiling, const struct local_ranks *ranks,
                         const char *what) {
    log_line("the profiler %s", what);
    if (++profiling->failures == FAILURE_LIMIT)
        job_stderr_say(ranks, "the profile will lack host %s: for the third time, its profiler %s.",
                       proc_host_name(), what);
}

void profiling_note_exit(struct profiling *profiling, const struct local_ranks *ranks, int status) {
    profiling->process.pid = 0;
    if (status != 0)
        note_failure(profiling, ranks, describe_death(status).text);
}

static void start(struct profiling *profiling, const struct local_ranks *ranks, nanos duration,
                  nanos interval) {
    if (!profile_process_start(&profiling->process, ranks, duration, interval))
        note_failure(profiling, ranks, describe_failed_start(errno).text);
}

static void mark_profiled(const struct local_ranks *ranks, bool profiled) {
    ARRAY_EACH (rank, ranks->list)
        shm_set_profiled(rank->target.shm, profiled);
}

void profiling_act(struct profiling *profiling, const struct local_ranks *ranks,
                   enum profiler_action action, const struct request *request) {
    if (action == PROFILER_STOP_TIMED)
        action = profiling->process.duration ? PROFILER_STOP : PROFILER_UNCHANGED;
    switch (action) {
    case PROFILER_RUN:
        start(profiling, ranks, 0, PROFILE_INTERVAL);
        break;
    case PROFILER_START_TIMED:
        start(profiling, ranks, request->duration, MAX(request->interval, MILLISECOND));
        mark_profiled(ranks, true);
        break;
    case PROFILER_PAUSE:
    case PROFILER_RESUME:
        profile_process_pause(&profiling->process, action == PROFILER_PAUSE);
        break;
    case PROFILER_STOP:
        profile_process_stop(&profiling->process, ranks);
        mark_profiled(ranks, false);
        break;
    default:
        break;
    }
}
