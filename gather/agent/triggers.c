#include "gather/agent/triggers.h"

#include "gather/host/progress.h"
#include "gather/profile/profiler.h"
#include "gather/worker/publish.h"

enum { ROLL_CALL_LIMIT = 10 };

// For when other hosts may have no agent yet, or none any more.
static nanos short_budget(const struct alarms *alarms) {
    return MIN(alarms->settings->max_analysis_time,
               3 * SECOND + 2 * bell_interval(roster_job_hosts(alarms->roster)));
}

static struct bell bell_for(const struct alarms *alarms, enum trigger trigger, bool via_pmix) {
    struct bell bell = bell_make(trigger, alarms->settings->max_analysis_time);
    bell.via_pmix = via_pmix;
    bell.collector = via_pmix ? 0 : alarms->roster->members.items[0].target.rank;
    if (alarms->settings->ignored & 1U << trigger)
        bell.purpose = PURPOSE_SILENCE;
    if (!via_pmix && alarms->post->sharing == SHARING_NO)
        bell.budget = short_budget(alarms);
    return bell;
}

static bool check_failure(const struct alarms *alarms, struct bell *bell) {
    const struct member *member = roster_failing(alarms->roster);
    // The first host's ranks have been ended, and this one has only lost its connections to them.
    if (member && member->target.slot->fault.trigger != TRIGGER_CRASH &&
        member->phase == PHASE_RUNNING && post_is_closed(alarms->post)) {
        roster_release_failing(alarms->roster, ALL_RANKS);
        return false;
    }
    const struct slot *slot = member ? member->target.slot : NULL;
    if (!slot || !aftermath_is_news(&alarms->aftermath, slot->fault.trigger))
        return false;
    bool in_mpi = slot->phase == PHASE_RUNNING;
    *bell = bell_for(alarms, slot->fault.trigger, in_mpi && roster_offers_pmix(alarms->roster));
    if (!in_mpi)
        bell->budget = short_budget(alarms);
    return true;
}

// The launcher leaves little time, so there is one look, and PMIx only if it is in use already.
static struct bell teardown_bell(const struct alarms *alarms, enum trigger trigger) {
    struct bell bell =
        bell_for(alarms, trigger, alarms->post->listening && roster_can_use_pmix(alarms->roster));
    bell.samples = 1;
    bell.budget = MIN(bell.budget, 2 * short_budget(alarms));
    return bell;
}

static bool check_vanished(const struct alarms *alarms, struct bell *bell) {
    bool found = false;
    ARRAY_EACH (member, alarms->roster->members)
        found = found || pulse_is_suspicious_loss(alarms->roster, member);
    if (!found || !aftermath_is_news(&alarms->aftermath, TRIGGER_KILLED) ||
        post_is_closed(alarms->post))
        return false;
    *bell = teardown_bell(alarms, TRIGGER_KILLED);
    return true;
}

// Notices are named by their place in the slot.
#define NOTICE(name) offsetof(struct slot, name)

static struct notice *notice_of(const struct member *member, size_t notice) {
    return (struct notice *)((char *)member->target.slot + notice);
}

static size_t count_open(const struct roster *roster, size_t notice) {
    size_t open = 0;
    ARRAY_EACH (member, roster->members)
        open += notice_is_open(notice_of(member, notice));
    return open;
}

static void answer_all(const struct roster *roster, size_t notice) {
    ARRAY_EACH (member, roster->members)
        notice_answer(notice_of(member, notice));
}

static bool check_termination(struct alarms *alarms, struct bell *bell) {
    if (!count_open(alarms->roster, NOTICE(termination)))
        return false;
    alarms->terminated_at = alarms->terminated_at ? alarms->terminated_at : clock_now();
    // Without a shared directory nobody could tell who rang first, so only the first host does.
    bool may_ring = alarms->post->sharing != SHARING_NO || roster_has(alarms->roster, 0);
    if (!aftermath_is_news(&alarms->aftermath, TRIGGER_TERMINATED) ||
        post_is_closed(alarms->post) ||
        (!may_ring && clock_now() > alarms->terminated_at + SECOND / 2)) {
        answer_all(alarms->roster, NOTICE(termination));
        alarms->terminated_at = 0;
        return false;
    }
    enum on_sigterm wish = alarms->settings->on_sigterm;
    *bell = teardown_bell(alarms, TRIGGER_TERMINATED);
    bell->if_stalled = wish == SIGTERM_IF_STALLED && !time_limit_is_reached(&alarms->post->dir);
    if (wish == SIGTERM_NEVER || (bell->if_stalled && !pulse_has_stalled(alarms->roster)))
        bell->purpose = PURPOSE_SILENCE;
    return may_ring;
}

static struct bell bell_for_living_job(const struct alarms *alarms, enum trigger trigger) {
    struct bell bell = bell_for(alarms, trigger, post_prefers_pmix(alarms->post));
    bell.samples = DEFAULT_SAMPLES;
    return bell;
}

static bool check_dump(const struct alarms *alarms, struct bell *bell) {
    if (!count_open(alarms->roster, NOTICE(dump)))
        return false;
    *bell = bell_for_living_job(alarms, TRIGGER_REQUEST);
    return true;
}

static void mark_profiled(const struct roster *roster, bool profiled) {
    ARRAY_EACH (member, roster->members)
        member->target.slot->profiled = profiled;
}

// MPI_Finalize returns when all ranks have come to it, so the first host knows the job's end.
static bool check_profile(struct alarms *alarms, struct bell *bell) {
    const struct roster *roster = alarms->roster;
    bool whole_run = alarms->settings->profile && !alarms->profile_is_over;
    if (whole_run)
        profiling_start(&alarms->profiling, roster, 0, PROFILE_INTERVAL);
    size_t ending = count_open(roster, NOTICE(ending));
    if (!alarms->profiling.pid || (ending && post_is_closed(alarms->post)))
        answer_all(roster, NOTICE(ending));
    if (!alarms->profiling.pid || !roster_has(roster, 0) || !ending ||
        ending < roster_alive(roster))
        return false;
    *bell = bell_for(alarms, TRIGGER_PROFILE, alarms->post->listening != NULL);
    return true;
}

static bool check_watchdog(const struct alarms *alarms, struct bell *bell) {
    enum purpose purpose;
    if (alarms->settings->ignored & 1U << TRIGGER_TIMEOUT ||
        !aftermath_is_news(&alarms->aftermath, TRIGGER_TIMEOUT) ||
        !watchdog_check(&alarms->watchdog, alarms->roster, alarms->settings->hang_timeout,
                        &purpose))
        return false;
    *bell = bell_for_living_job(alarms, TRIGGER_TIMEOUT);
    bell->purpose = purpose;
    bell->if_stalled = true;
    // The job may be healthy, and is best left without a PMIx client.
    bell->via_pmix &= purpose == PURPOSE_REPORT || alarms->post->sharing == SHARING_NO;
    return true;
}

static bool check_roll(const struct alarms *alarms, struct bell *bell) {
    const struct target *lowest = &alarms->roster->members.items[0].target;
    if (lowest->rank != 0 || !lowest->slot->parked || alarms->roll_calls >= ROLL_CALL_LIMIT)
        return false;
    *bell = bell_make(TRIGGER_REQUEST, short_budget(alarms));
    bell->purpose = PURPOSE_PROBE;
    return true;
}

bool alarms_check(struct alarms *alarms, struct bell *bell) {
    if (roster_has(alarms->roster, 0))
        time_limit_tend(&alarms->time_limit, &alarms->post->dir);
    return check_failure(alarms, bell) || check_vanished(alarms, bell) ||
           check_termination(alarms, bell) || check_dump(alarms, bell) ||
           check_watchdog(alarms, bell) || check_roll(alarms, bell) || check_profile(alarms, bell);
}

void alarms_adopt(const struct alarms *alarms, struct bell *bell) {
    struct bell own = bell_for_living_job(alarms, TRIGGER_REQUEST);
    bell->time = own.time;
    bell->via_pmix = own.via_pmix;
    bell->collector = own.collector;
    bell->by_agent = true;
    if (!own.via_pmix && alarms->post->sharing == SHARING_NO && !bell->cores)
        bell->budget = bell_own_work(bell) + own.budget;
}

static void settle_roll(struct alarms *alarms, bool complete) {
    const struct launch *launch = &alarms->roster->launch;
    alarms->roll_calls = complete ? ROLL_CALL_LIMIT : alarms->roll_calls + 1;
    if (alarms->roll_calls < ROLL_CALL_LIMIT)
        return;
    AUTO_CLOSE int job_stderr = roster_borrow_stderr(alarms->roster, false);
    AUTO(buffer_release) struct buffer text = {0};
    buffer_format(&text,
                  "ATP: job %s is held before main%s.\nAttach with: atp-gdb %s   Let it run with: "
                  "atp-gdb --release %s\n",
                  launch->id, complete ? "" : ", but not all hosts have answered", launch->id,
                  launch->id);
    conclusion_print(job_stderr, &text);
}

void alarms_open(struct alarms *alarms, const struct bell *bell) {
    if (bell->purpose == PURPOSE_START_PROFILE) {
        profiling_start(&alarms->profiling, alarms->roster, bell->duration,
                        MAX(bell->interval, MILLISECOND));
        mark_profiled(alarms->roster, true);
    }
    if (bell->trigger != TRIGGER_PROFILE && bell->purpose <= PURPOSE_ANSWER)
        profiling_pause(&alarms->profiling, true);
}

static void settle_profile(struct alarms *alarms, const struct bell *bell) {
    profiling_pause(&alarms->profiling, false);
    bool at_end = bell->purpose == PURPOSE_REPORT;
    if (bell->trigger != TRIGGER_PROFILE ||
        !(at_end || (bell->purpose == PURPOSE_ANSWER && alarms->profiling.duration)))
        return;
    profiling_stop(&alarms->profiling, alarms->roster);
    mark_profiled(alarms->roster, false);
    alarms->profile_is_over |= at_end;
}

void alarms_settle(struct alarms *alarms, const struct incident *incident) {
    const struct bell *bell = &incident->bell;
    aftermath_begin(&alarms->aftermath, incident);
    settle_profile(alarms, bell);
    if (bell->trigger == TRIGGER_TIMEOUT && incident->rang)
        watchdog_settle(&alarms->watchdog, incident, alarms->settings->hang_timeout);
    if (bell->trigger != TRIGGER_REQUEST)
        return;
    if (bell->purpose == PURPOSE_PROBE && incident->rang)
        settle_roll(alarms, incident->result->complete);
    // One report serves all ranks that asked for it at about the same time.
    if (bell->purpose == PURPOSE_REPORT)
        answer_all(alarms->roster, NOTICE(dump));
}
