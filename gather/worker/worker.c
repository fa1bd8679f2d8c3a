#include "gather/worker/worker.h"

#include "gather/core/core_request.h"
#include "gather/worker/local_report.h"
#include "gather/worker/publish.h"

static void tell_agent(const struct incident *incident, const struct outcome *outcome) {
    struct incident_result result = {.reported = outcome->reported,
                                     .kill = outcome->kill,
                                     .complete = !outcome->uncollected,
                                     .first = outcome->first ? FIRST_ELSEWHERE : FIRST_UNKNOWN,
                                     .idle = outcome->idle};
    ARRAY_EACH (local, incident->ranks_here->locals)
        if (result.first != FIRST_HERE && rankset_has(outcome->first, local->target.rank)) {
            result.first = FIRST_HERE;
            result.first_rank = local->target.rank;
        }
    *incident->result = result;
}

// The failing ranks keep waiting through this second round, or the launcher would kill the others
// before their cores were written.
static void take_cores(struct gathering *work, struct conclusion *conclusion,
                       const rankset *ranks) {
    const struct incident *incident = work->incident;
    const struct settings *settings = incident->post->settings;
    AUTO(outcome_release) struct outcome outcome = {0};
    AUTO_REPORT struct report *part = host_part_roll(incident->ranks_here, &incident->request);
    AUTO_FREE char *directory = settings->core_dir
                                    ? path_absolute(settings->core_dir)
                                    : report_dir_find(&conclusion->store, true, NULL);
    struct core_order order = {ranks,
                               directory,
                               incident->ranks_here->launch.id,
                               settings->max_core_size / rankset_count(ranks),
                               true,
                               gathering_next_round(work)};
    ARRAY_EACH (local, incident->ranks_here->locals)
        core_request_write(&order, &local->target, part);
    work->conclude = conclusion_of_cores;
    gathering_run(work, part, &outcome);
}

static struct report *take_part(const struct incident *incident) {
    const struct request *request = &incident->request;
    if (request->trigger != TRIGGER_PROFILE)
        return host_part_take(incident->ranks_here, request, incident->post->settings);
    struct report *part = host_part_roll(incident->ranks_here, request);
    if (request->purpose != PURPOSE_START_PROFILE)
        profile_process_collect(incident->profile_process, part, clock_now() + request->budget / 2);
    return part;
}

void incident_run(struct incident *incident) {
    const struct request *request = &incident->request;
    AUTO(conclusion_release) struct conclusion conclusion;
    AUTO(outcome_release) struct outcome outcome = {0};
    struct gathering work;
    conclusion_prepare(&conclusion, incident);
    gathering_begin(&work, incident);
    if (request->purpose == PURPOSE_SILENCE)
        return;
    work.context = &conclusion;
    work.conclude = conclusion_of_parts;
    work.tell_progress = conclusion_tell_progress;
    AUTO_REPORT struct report *part = take_part(incident);
    if (gathering_run(&work, part, &outcome))
        tell_agent(incident, &outcome);
    else
        conclusion_leave_part(&conclusion, part, &outcome);
    conclusion_relay(&work);
    if (outcome.kill || (request->trigger == TRIGGER_PROFILE && outcome.reported))
        gathering_linger(&work);
    if (outcome.cores)
        take_cores(&work, &conclusion, outcome.cores);
    // Open MPI 5 can hang if it tears a job down while other hosts are still asking for keys.
    if (trigger_is_failure(request->trigger) && work.kvs &&
        local_ranks_failing(incident->ranks_here))
        clock_pause(150 * MILLISECOND);
}
