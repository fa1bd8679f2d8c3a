#include "gather/agent/triggers.h"

#include "gather/host/progress.h"
#include "gather/profile/profiler.h"
#include "gather/worker/publish.h"

enum { ROLL_CALL_LIMIT = 10 };

// For when other hosts may have no agent yet, or none any more.
static nanos short_budget(const struct alarms *alarms) {
    return MIN(alarms->settings->max_analysis_time,
               3 * SECOND + 2 * request_interval(local_ranks_job_hosts(alarms->ranks_here)));
}

static struct request request_for(const struct alarms *alarms, enum trigger trigger,
                                  bool via_pmix) {
    struct request request = request_make(trigger, alarms->settings->max_analysis_time);
    request.via_pmix = via_pmix;
    request.collector = via_pmix ? 0 : alarms->ranks_here->locals.items[0].target.rank;
    if (alarms->settings->ignored & 1U << trigger)
        request.purpose = PURPOSE_SILENCE;
    if (!via_pmix && alarms->post->sharing == SHARING_NO)
        request.budget = short_budget(alarms);
    return request;
}

static bool check_failure(const struct alarms *alarms, struct request *request) {
    const struct local_rank *local = local_ranks_failing(alarms->ranks_here);
    // The first host's ranks have been ended, and this one has only lost its connections to them.
    if (local && shm_view_raw(local->target.shm)->fault.trigger != TRIGGER_CRASH &&
        local->phase == PHASE_RUNNING && post_is_closed(alarms->post)) {
        local_ranks_release_failing(alarms->ranks_here, ALL_RANKS);
        return false;
    }
    const struct rank_shm *shm = local ? shm_view_raw(local->target.shm) : NULL;
    if (!shm || !aftermath_is_news(&alarms->aftermath, shm->fault.trigger))
        return false;
    bool in_mpi = shm->phase == PHASE_RUNNING;
    *request = request_for(alarms, shm->fault.trigger,
                           in_mpi && local_ranks_offers_pmix(alarms->ranks_here));
    if (!in_mpi)
        request->budget = short_budget(alarms);
    return true;
}

// The launcher leaves little time, so there is one look, and PMIx only if it is in use already.
static struct request teardown_request(const struct alarms *alarms, enum trigger trigger) {
    struct request request = request_for(
        alarms, trigger, alarms->post->listening && local_ranks_can_use_pmix(alarms->ranks_here));
    request.samples = 1;
    request.budget = MIN(request.budget, 2 * short_budget(alarms));
    return request;
}

static bool check_vanished(const struct alarms *alarms, struct request *request) {
    bool found = false;
    ARRAY_EACH (local, alarms->ranks_here->locals)
        found = found || pulse_is_suspicious_loss(alarms->ranks_here, local);
    if (!found || !aftermath_is_news(&alarms->aftermath, TRIGGER_KILLED) ||
        post_is_closed(alarms->post))
        return false;
    *request = teardown_request(alarms, TRIGGER_KILLED);
    return true;
}

static size_t count_open(const struct local_ranks *ranks_here, size_t event) {
    size_t open = 0;
    ARRAY_EACH (local, ranks_here->locals)
        open += shm_status(local->target.shm).awaits_answer[event];
    return open;
}

static void answer_all(const struct local_ranks *ranks_here, size_t event) {
    ARRAY_EACH (local, ranks_here->locals)
        shm_answer(local->target.shm, event);
}

static bool check_termination(struct alarms *alarms, struct request *request) {
    if (!count_open(alarms->ranks_here, EVENT_SIGTERM))
        return false;
    alarms->terminated_at = alarms->terminated_at ? alarms->terminated_at : clock_now();
    // Without a shared directory nobody could tell who rang first, so only the first host does.
    bool may_ring = alarms->post->sharing != SHARING_NO || local_ranks_has(alarms->ranks_here, 0);
    if (!aftermath_is_news(&alarms->aftermath, TRIGGER_TERMINATED) ||
        post_is_closed(alarms->post) ||
        (!may_ring && clock_now() > alarms->terminated_at + SECOND / 2)) {
        answer_all(alarms->ranks_here, EVENT_SIGTERM);
        alarms->terminated_at = 0;
        return false;
    }
    enum on_sigterm options = alarms->settings->on_sigterm;
    *request = teardown_request(alarms, TRIGGER_TERMINATED);
    request->if_stalled =
        options == SIGTERM_IF_STALLED && !time_limit_is_reached(&alarms->post->dir);
    if (options == SIGTERM_NEVER || (request->if_stalled && !pulse_has_stalled(alarms->ranks_here)))
        request->purpose = PURPOSE_SILENCE;
    return may_ring;
}

static struct request request_for_living_job(const struct alarms *alarms, enum trigger trigger) {
    struct request request = request_for(alarms, trigger, post_prefers_pmix(alarms->post));
    request.samples = DEFAULT_SAMPLES;
    return request;
}

static bool check_dump(const struct alarms *alarms, struct request *request) {
    if (!count_open(alarms->ranks_here, EVENT_DUMP))
        return false;
    *request = request_for_living_job(alarms, TRIGGER_REQUEST);
    return true;
}

static void mark_profiled(const struct local_ranks *ranks_here, bool profiled) {
    ARRAY_EACH (local, ranks_here->locals)
        shm_view_raw(local->target.shm)->profiled = profiled;
}

// MPI_Finalize returns when all ranks have come to it, so the first host knows the job's end.
static bool check_profile(struct alarms *alarms, struct request *request) {
    const struct local_ranks *ranks_here = alarms->ranks_here;
    bool whole_run = alarms->settings->profile && !alarms->profile_is_over;
    if (whole_run)
        profile_process_start(&alarms->profile_process, ranks_here, 0, PROFILE_INTERVAL);
    size_t ending = count_open(ranks_here, EVENT_PROFILE_END);
    if (!alarms->profile_process.pid || (ending && post_is_closed(alarms->post)))
        answer_all(ranks_here, EVENT_PROFILE_END);
    if (!alarms->profile_process.pid || !local_ranks_has(ranks_here, 0) || !ending ||
        ending < local_ranks_alive(ranks_here))
        return false;
    *request = request_for(alarms, TRIGGER_PROFILE, alarms->post->listening != NULL);
    return true;
}

static bool check_watchdog(const struct alarms *alarms, struct request *request) {
    enum purpose purpose;
    if (alarms->settings->ignored & 1U << TRIGGER_TIMEOUT ||
        !aftermath_is_news(&alarms->aftermath, TRIGGER_TIMEOUT) ||
        !watchdog_check(&alarms->watchdog, alarms->ranks_here, alarms->settings->hang_timeout,
                        &purpose))
        return false;
    *request = request_for_living_job(alarms, TRIGGER_TIMEOUT);
    request->purpose = purpose;
    request->if_stalled = true;
    // The job may be healthy, and is best left without a PMIx client.
    request->via_pmix &= purpose == PURPOSE_REPORT || alarms->post->sharing == SHARING_NO;
    return true;
}

static bool check_roll(const struct alarms *alarms, struct request *request) {
    const struct target *lowest = &alarms->ranks_here->locals.items[0].target;
    if (lowest->rank != 0 || !shm_view_raw(lowest->shm)->held_at_start ||
        alarms->roll_calls >= ROLL_CALL_LIMIT)
        return false;
    *request = request_make(TRIGGER_REQUEST, short_budget(alarms));
    request->purpose = PURPOSE_PROBE;
    return true;
}

bool alarms_check(struct alarms *alarms, struct request *request) {
    if (local_ranks_has(alarms->ranks_here, 0))
        time_limit_tend(&alarms->time_limit, &alarms->post->dir);
    return check_failure(alarms, request) || check_vanished(alarms, request) ||
           check_termination(alarms, request) || check_dump(alarms, request) ||
           check_watchdog(alarms, request) || check_roll(alarms, request) ||
           check_profile(alarms, request);
}

void alarms_adopt(const struct alarms *alarms, struct request *request) {
    struct request own = request_for_living_job(alarms, TRIGGER_REQUEST);
    request->time = own.time;
    request->via_pmix = own.via_pmix;
    request->collector = own.collector;
    request->by_agent = true;
    if (!own.via_pmix && alarms->post->sharing == SHARING_NO && !request->cores)
        request->budget = request_own_work(request) + own.budget;
}

static void settle_roll(struct alarms *alarms, bool complete) {
    const struct launch *launch = &alarms->ranks_here->launch;
    alarms->roll_calls = complete ? ROLL_CALL_LIMIT : alarms->roll_calls + 1;
    if (alarms->roll_calls < ROLL_CALL_LIMIT)
        return;
    AUTO_CLOSE int job_stderr = local_ranks_borrow_stderr(alarms->ranks_here, false);
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text,
                  "ATP: job %s is held before main%s.\nAttach with: atp-gdb %s   Let it run with: "
                  "atp-gdb --release %s\n",
                  launch->id, complete ? "" : ", but not all hosts have answered", launch->id,
                  launch->id);
    conclusion_print(job_stderr, &text);
}

void alarms_open(struct alarms *alarms, const struct request *request) {
    if (request->purpose == PURPOSE_START_PROFILE) {
        profile_process_start(&alarms->profile_process, alarms->ranks_here, request->duration,
                              MAX(request->interval, MILLISECOND));
        mark_profiled(alarms->ranks_here, true);
    }
    if (request->trigger != TRIGGER_PROFILE && request->purpose <= PURPOSE_ANSWER)
        profile_process_pause(&alarms->profile_process, true);
}

static void settle_profile(struct alarms *alarms, const struct request *request) {
    profile_process_pause(&alarms->profile_process, false);
    bool at_end = request->purpose == PURPOSE_REPORT;
    if (request->trigger != TRIGGER_PROFILE ||
        !(at_end || (request->purpose == PURPOSE_ANSWER && alarms->profile_process.duration)))
        return;
    profile_process_stop(&alarms->profile_process, alarms->ranks_here);
    mark_profiled(alarms->ranks_here, false);
    alarms->profile_is_over |= at_end;
}

void alarms_settle(struct alarms *alarms, const struct incident *incident) {
    const struct request *request = &incident->request;
    aftermath_begin(&alarms->aftermath, incident);
    settle_profile(alarms, request);
    if (request->trigger == TRIGGER_TIMEOUT && incident->rang)
        watchdog_settle(&alarms->watchdog, incident, alarms->settings->hang_timeout);
    if (request->trigger != TRIGGER_REQUEST)
        return;
    if (request->purpose == PURPOSE_PROBE && incident->rang)
        settle_roll(alarms, incident->result->complete);
    // One report serves all ranks that asked for it at about the same time.
    if (request->purpose == PURPOSE_REPORT)
        answer_all(alarms->ranks_here, EVENT_DUMP);
}
