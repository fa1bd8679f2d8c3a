#include "gather/agent/observe.h"

#include "gather/host/long_waits.h"
#include "gather/host/progress.h"
#include "gather/host/time_limit.h"
#include "gather/inspect/address_space.h"

// Outside MPI, other hosts' ranks may simply have finished.
static bool may_miss_lost_host(const struct local_ranks *ranks,
                               const struct connectivity *connectivity) {
    return launch_kills_agents(&ranks->launch) && !connectivity->is_whole_job &&
           connectivity->sharing == SHARING_YES && connectivity->phase == PHASE_RUNNING &&
           local_ranks_alive(ranks) == ranks->list.count;
}

// With ATP in srun, the report can wait until the step's end shows that it is due.
static bool is_last_chance_to_report(const struct local_ranks *ranks,
                                     const struct connectivity *connectivity) {
    return !getenv(SRUN_VARIABLE) && local_ranks_lowest(ranks)->cgroup.is_in_step &&
           may_miss_lost_host(ranks, connectivity);
}

// Under cgroups only the task gets one, which may be a script that has run atp-run.
bool observe_no_sigterm_will_come(const struct local_ranks *ranks) {
    if (!local_ranks_lowest(ranks)->cgroup.is_in_step)
        return false;
    AUTO(address_space_release) struct address_space task;
    return !address_space_open(&task, launch_task(environ)) ||
           !address_space_file(&task, "libatp.so*");
}

struct host_status observe_host(const struct local_ranks *ranks, const struct notifier *notifier,
                                const struct lifeline *lifeline, const struct profiling *profiling,
                                size_t terminated_wrappers) {
    const struct local_rank *failing = local_ranks_failing(ranks);
    const struct rank_failure *failure = failing ? shm_failure(failing->target.shm) : NULL;
    struct connectivity connectivity = notify_connectivity(notifier);
    struct host_status host = {
        .is_first = local_ranks_has(ranks, 0),
        .is_deputy = notify_is_deputy(notifier),
        .sharing = connectivity.sharing,
        .may_miss_lost_host = may_miss_lost_host(ranks, &connectivity),
        .alive = local_ranks_alive(ranks),
        .waiting = {[EVENT_SIGTERM] = terminated_wrappers},
        .has_lost_rank = local_ranks_has_lost(ranks),
        .has_failure = failure != NULL,
        .failure = failure ? failure->fault.trigger : TRIGGER_CRASH,
        .failed_after_end = failing && local_rank_status(failing).phase == PHASE_ENDED,
        .idle = progress_idle(ranks),
        .has_stalled = progress_has_stalled(ranks),
        .is_held_at_start = local_rank_status(local_ranks_lowest(ranks)).held_at_start,
        .has_profile = profiling->profiles.count > 0 && !profiling_is_broken(profiling),
        .profiler_is_broken = profiling_is_broken(profiling)};
    ARRAY_EACH (rank, ranks->list) {
        struct rank_status status = local_rank_status(rank);
        for (int event = 0; event < EVENT_COUNT; event++)
            host.waiting[event] += status.awaits_answer[event];
    }
    if (lifeline_has_lost_host(lifeline))
        host.lost_host = is_last_chance_to_report(ranks, &connectivity) ? LOST_HOST : LOST_AGENT;
    host.long_wait = long_waits_shortest(ranks, deadlock_patience(host.is_first));
    host.is_at_time_limit = host.waiting[EVENT_SIGTERM] && time_limit_is_reached(&notifier->dir);
    return host;
}
