#include "gather/policy/policy.h"

// A rule looks at the host. It returns true if it wants the request that it has put in `actions`.
struct rule_input {
    struct policy *policy;
    const struct host_status *host;
    nanos now;
};

static bool send(struct actions *actions, enum request_kind kind) {
    actions->request = kind;
    return true;
}

// A profiled job that ends with no report of its failure still gives its profile.
static enum request_kind keeping_profile(const struct policy *policy, enum request_kind kind) {
    if (!policy->settings->profile || policy->profile_is_reported)
        return kind;
    return kind == REQUEST_SUPPRESS_FAILURE   ? REQUEST_PROFILE_AT_FAILURE
           : kind == REQUEST_SUPPRESS_SIGTERM ? REQUEST_PROFILE_AT_SIGTERM
                                              : kind;
}

static bool is_ignored(const struct policy *policy, enum trigger trigger) {
    return policy->settings->ignored & 1U << trigger;
}

// Even an ignored failure is made known, so that what the launcher does next is no news.
static bool send_failure(const struct policy *policy, enum trigger trigger, bool is_after_end,
                         struct actions *actions) {
    static const enum request_kind kinds[TRIGGER_COUNT] = {[TRIGGER_CRASH] = REQUEST_CRASH,
                                                           [TRIGGER_ABORT] = REQUEST_ABORT,
                                                           [TRIGGER_EXIT] = REQUEST_EXIT,
                                                           [TRIGGER_KILLED] = REQUEST_KILLED};
    // Like a crash, a failure after MPI_Finalize is not the doing of ranks that have ended.
    if (job_state_should_report(&policy->job, is_after_end ? TRIGGER_CRASH : trigger))
        return send(actions,
                    is_ignored(policy, trigger) ? REQUEST_SUPPRESS_FAILURE : kinds[trigger]);
    return false;
}

static bool may_ranks_die(const struct policy *policy, nanos now) {
    return policy->job.phase != JOB_HELD && now >= policy->head_start_end;
}

static bool on_failure(struct rule_input in, struct actions *actions) {
    if (!in.host->has_failure)
        return false;
    if (send_failure(in.policy, in.host->failure, in.host->failed_after_end, actions))
        return true;
    if (may_ranks_die(in.policy, in.now))
        actions->release = RELEASE_ALL;
    return false;
}

static bool on_lost_rank(struct rule_input in, struct actions *actions) {
    if (!in.host->has_lost_rank)
        return false;
    actions->forgets_lost_ranks = !send_failure(in.policy, TRIGGER_KILLED, false, actions);
    return !actions->forgets_lost_ranks;
}

static bool on_lost_host(struct rule_input in, struct actions *actions) {
    if (in.host->lost_host == LOST_NO_HOST)
        return false;
    actions->forgets_lost_host = true;
    return job_state_should_report(&in.policy->job, TRIGGER_KILLED) &&
           !is_ignored(in.policy, TRIGGER_KILLED) &&
           send(actions, in.host->lost_host == LOST_HOST ? REQUEST_HOST_LOST : REQUEST_LAST_STACKS);
}

static enum request_kind request_for_cancellation(struct rule_input in) {
    enum on_sigterm setting = in.policy->settings->on_sigterm;
    if (setting == SIGTERM_NEVER || is_ignored(in.policy, TRIGGER_TERMINATED))
        return REQUEST_SUPPRESS_SIGTERM;
    if (setting == SIGTERM_ALWAYS || in.host->is_at_time_limit)
        return REQUEST_SIGTERM;
    return in.host->has_stalled ? REQUEST_SIGTERM_IF_STALLED : REQUEST_SUPPRESS_SIGTERM;
}

// A launcher also sends SIGTERM because a rank has died, and that rank's agent may be unable to say
// so.
static enum request_kind request_for_sigterm(struct rule_input in) {
    bool may_be_failure = in.host->may_miss_lost_host && !in.host->is_at_time_limit &&
                          !is_ignored(in.policy, TRIGGER_KILLED);
    if (!may_be_failure || in.policy->sigterm_probe == HOSTS_ALL_THERE)
        return request_for_cancellation(in);
    return in.policy->sigterm_probe == HOSTS_MISSING ? REQUEST_HOST_LOST : REQUEST_SIGTERM_PROBE;
}

// Without a shared directory nobody could tell whose request came first.
static bool may_be_sender(const struct host_status *host) {
    return host->sharing != SHARING_NO || host->is_first;
}

static bool on_sigterm(struct rule_input in, struct actions *actions) {
    struct policy *policy = in.policy;
    if (!in.host->waiting[EVENT_SIGTERM])
        return false;
    if (!policy->sigterm_seen_at)
        policy->sigterm_seen_at = in.now;
    bool is_news = job_state_should_report(&policy->job, TRIGGER_TERMINATED);
    if (is_news && may_be_sender(in.host))
        return send(actions, request_for_sigterm(in));
    if (!is_news || in.now > policy->sigterm_seen_at + SIGTERM_PATIENCE) {
        actions->answers[EVENT_SIGTERM] = true;
        policy->sigterm_seen_at = 0;
        policy->sigterm_probe = HOSTS_UNPROBED;
    }
    return false;
}

// The job may yet end well, or be allowed more time. So one that moves is left alone, and
// gives only its profile.
static bool on_silent_limit(struct rule_input in, struct actions *actions) {
    struct policy *policy = in.policy;
    policy->has_looked_at_limit &= in.host->nears_silent_limit;
    if (!in.host->nears_silent_limit || policy->has_looked_at_limit ||
        !job_state_should_report(&policy->job, TRIGGER_TERMINATED))
        return false;
    if (in.host->has_stalled && request_for_cancellation(in) != REQUEST_SUPPRESS_SIGTERM)
        return send(actions, REQUEST_TIME_LIMIT);
    return policy->settings->profile && in.host->has_profile &&
           send(actions, REQUEST_PROFILE_AT_LIMIT);
}

static bool on_dump(struct rule_input in, struct actions *actions) {
    return in.host->waiting[EVENT_DUMP] && send(actions, REQUEST_DUMP);
}

static bool may_report_hang(const struct policy *policy) {
    return !is_ignored(policy, TRIGGER_TIMEOUT) &&
           job_state_should_report(&policy->job, TRIGGER_TIMEOUT);
}

static bool on_standstill(struct rule_input in, struct actions *actions) {
    const struct policy *policy = in.policy;
    nanos timeout = policy->settings->hang_timeout;
    if (timeout <= 0 || !(in.host->is_first || in.host->is_deputy) || !may_report_hang(policy))
        return false;
    nanos delay = in.host->is_first ? 0 : DEPUTY_PATIENCE;
    enum watchdog_step step =
        watchdog_check(&policy->watchdog, in.host->idle, timeout + delay, in.now - delay);
    return step != WATCHDOG_WAITS &&
           send(actions, step == WATCHDOG_PROBES ? REQUEST_HANG_PROBE : REQUEST_HANG);
}

static bool on_long_wait(struct rule_input in, struct actions *actions) {
    const struct host_status *host = in.host;
    struct host_waits waits = {host->long_wait, host->is_first, host->sharing == SHARING_NO};
    if (!may_report_hang(in.policy) || !may_be_sender(host))
        return false;
    enum watchdog_step step = deadlock_watch_check(&in.policy->deadlock_watch, waits, in.now);
    return step != WATCHDOG_WAITS &&
           send(actions, step == WATCHDOG_PROBES ? REQUEST_DEADLOCK_PROBE : REQUEST_DEADLOCK);
}

static bool on_start_hold(struct rule_input in, struct actions *actions) {
    return in.host->is_first && in.host->is_held_at_start && in.policy->pings < PING_LIMIT &&
           send(actions, REQUEST_PING);
}

// MPI_Finalize returns when all ranks have come to it, so the first host knows the job's end.
static bool on_profile(struct rule_input in, struct actions *actions) {
    const struct host_status *host = in.host;
    size_t ending = host->waiting[EVENT_PROFILE_END];
    bool runs = in.policy->settings->profile && !in.policy->profile_is_reported &&
                !host->profiler_is_broken;
    if (runs)
        actions->profiler = PROFILER_RUN;
    if (!(runs || host->has_profile) || in.policy->job.is_over) {
        actions->answers[EVENT_PROFILE_END] = ending > 0;
        return false;
    }
    return host->is_first && ending && ending >= host->alive && send(actions, REQUEST_PROFILE_END);
}

// In order of precedence.
static bool (*const rules[])(struct rule_input, struct actions *) = {
    on_failure,      on_lost_rank,  on_sigterm,   on_lost_host,  on_dump,
    on_silent_limit, on_standstill, on_long_wait, on_start_hold, on_profile};

static void observe(struct rule_input in, struct actions *actions) {
    if (in.policy->kill_pending && may_ranks_die(in.policy, in.now)) {
        actions->kills = true;
        in.policy->kill_pending = false;
    }
    for (size_t i = 0; i < COUNT_OF(rules) && !actions->sends; i++)
        actions->sends = rules[i](in, actions);
    if (actions->sends && in.host->has_profile)
        actions->request = keeping_profile(in.policy, actions->request);
}

static void begin(const struct request *request, struct actions *actions) {
    if (request->kind == REQUEST_PROFILE_START)
        actions->profiler = PROFILER_START_TIMED;
    else if (request_type(request)->part == PART_STACKS)
        actions->profiler = PROFILER_PAUSE;
}

static bool reports_hang(const struct request *request) {
    return request->kind == REQUEST_HANG || request->kind == REQUEST_DEADLOCK;
}

// Once hosts have their parts, one may already be acting on a result that ends the job. What ranks
// die of from then on is that request's doing, unless they crash.
static bool may_be_ending_job(const struct policy_event *event, nanos now) {
    const struct request *request = event->request;
    bool may_end = request->kill || reports_hang(request) || request->kind == REQUEST_PROFILE_END;
    return may_end && now >= event->began + request_own_work(request) - request->interval;
}

static bool has_more_urgent_news(const struct policy *policy, const struct policy_event *event,
                                 nanos now) {
    const struct host_status *host = &event->host;
    if (request_type(event->request)->setting != WHILE_JOB_RUNS)
        return false;
    if (host->has_failure && host->failure == TRIGGER_CRASH)
        return job_state_should_report(&policy->job, TRIGGER_CRASH);
    bool is_terminated = host->waiting[EVENT_SIGTERM] && may_be_sender(host);
    return (host->has_failure || host->has_lost_rank || is_terminated) &&
           job_state_should_report(&policy->job, TRIGGER_ABORT) && !may_be_ending_job(event, now);
}

static void follow_failure(struct policy *policy, const struct policy_event *event, nanos now,
                           struct actions *actions) {
    bool rank_waits = request_type(event->request)->setting == WHILE_RANK_WAITS;
    if (policy->settings->hold_time && event->summary.reported && rank_waits) {
        job_state_hold(&policy->job, policy->settings->hold_time, now);
        return;
    }
    job_state_fail(&policy->job, now);
    if (event->summary.first != FIRST_UNKNOWN)
        policy->head_start_end = now + HEAD_START;
    if (event->summary.first == FIRST_HERE)
        actions->release = RELEASE_FIRST;
}

static void apply_effect(struct policy *policy, const struct policy_event *event, nanos now,
                         struct actions *actions) {
    switch (request_type(event->request)->effect) {
    case EFFECT_NONE:
        break;
    case EFFECT_FAILED:
        follow_failure(policy, event, now, actions);
        break;
    case EFFECT_TERMINATING:
        job_state_terminate(&policy->job, now);
        break;
    case EFFECT_RELEASED:
        job_state_end_hold(&policy->job, now);
        actions->start_hold = START_HOLD_END;
        break;
    case EFFECT_OVER:
        job_state_set_over(&policy->job);
        break;
    }
}

static void plan_kill(struct policy *policy, const struct request *request, nanos now) {
    const struct settings *settings = policy->settings;
    policy->kill_pending = true;
    if (reports_hang(request) && settings->hang_action == HANG_HOLD)
        job_state_hold(&policy->job, settings->hold_time ? settings->hold_time : HOLD_FOREVER, now);
    else
        job_state_fail(&policy->job, now);
}

// What only one kind of request leads to.
struct finish_input {
    struct policy *policy;
    const struct policy_event *event;
    nanos now;
};

static void finish_watchdog(struct finish_input in, struct actions *actions) {
    const struct policy_event *event = in.event;
    struct watchdog_answer answer = {event->request->kind == REQUEST_HANG_PROBE ? WATCHDOG_PROBES
                                                                                : WATCHDOG_REPORTS,
                                     event->began, event->summary.idle, event->summary.reported};
    watchdog_take_answer(&in.policy->watchdog, answer, in.policy->settings->hang_timeout, in.now);
    // The report is the first host's to ask for, unless that may be the one that has not answered.
    in.policy->watchdog.confirmed &=
        event->is_first_host || (event->sent_here && !event->summary.complete);
}

static void finish_deadlock_watch(struct finish_input in, struct actions *actions) {
    const struct policy_event *event = in.event;
    struct watchdog_answer answer = {.step = reports_hang(event->request) ? WATCHDOG_REPORTS
                                                                          : WATCHDOG_PROBES,
                                     .began = event->began,
                                     .reported = event->summary.reported};
    deadlock_watch_take_answer(&in.policy->deadlock_watch, answer,
                               event->sent_here && event->summary.certain, in.now);
}

// One report serves all ranks that asked for it at about the same time.
static void finish_dump(struct finish_input in, struct actions *actions) {
    actions->answers[EVENT_DUMP] = true;
}

static void finish_time_limit(struct finish_input in, struct actions *actions) {
    in.policy->has_looked_at_limit = true;
}

static void finish_timed_profile(struct finish_input in, struct actions *actions) {
    actions->profiler = PROFILER_STOP_TIMED;
}

static void finish_profile_end(struct finish_input in, struct actions *actions) {
    in.policy->profile_is_reported = true;
    actions->profiler = PROFILER_STOP;
}

static void finish_sigterm_probe(struct finish_input in, struct actions *actions) {
    in.policy->sigterm_probe = in.event->summary.complete ? HOSTS_ALL_THERE : HOSTS_MISSING;
}

static void finish_ping(struct finish_input in, struct actions *actions) {
    bool complete = in.event->summary.complete;
    if (!in.event->sent_here)
        return;
    in.policy->pings = complete ? PING_LIMIT : in.policy->pings + 1;
    if (in.policy->pings == PING_LIMIT)
        actions->start_hold = complete ? START_HOLD_ANNOUNCE : START_HOLD_ANNOUNCE_PARTLY;
}

static void (*const finishers[REQUEST_KIND_COUNT])(struct finish_input, struct actions *) = {
    [REQUEST_HANG_PROBE] = finish_watchdog,
    [REQUEST_HANG] = finish_watchdog,
    [REQUEST_DEADLOCK_PROBE] = finish_deadlock_watch,
    [REQUEST_DEADLOCK] = finish_deadlock_watch,
    [REQUEST_DUMP] = finish_dump,
    [REQUEST_TIME_LIMIT] = finish_time_limit,
    [REQUEST_PROFILE_AT_LIMIT] = finish_time_limit,
    [REQUEST_PROFILE_FETCH] = finish_timed_profile,
    [REQUEST_PROFILE_END] = finish_profile_end,
    [REQUEST_PING] = finish_ping,
    [REQUEST_SIGTERM_PROBE] = finish_sigterm_probe,
    [REQUEST_CANCEL] = finish_timed_profile,
};

static void finish(struct finish_input in, struct actions *actions) {
    const struct request *request = in.event->request;
    actions->profiler = PROFILER_RESUME;
    apply_effect(in.policy, in.event, in.now, actions);
    if ((request->kill && !in.event->summary.interrupted) || in.event->summary.kill)
        plan_kill(in.policy, request, in.now);
    if (finishers[request->kind])
        finishers[request->kind](in, actions);
}

struct actions policy_step(struct policy *policy, const struct policy_event *event, nanos now) {
    struct actions actions = {0};
    job_state_advance(&policy->job, now);
    if (event->kind == HOST_OBSERVED)
        observe((struct rule_input){policy, &event->host, now}, &actions);
    else if (event->kind == REQUEST_BEGAN)
        begin(event->request, &actions);
    else if (event->kind == REQUEST_GOES_ON)
        actions.interrupts = has_more_urgent_news(policy, event, now);
    else
        finish((struct finish_input){policy, event, now}, &actions);
    return actions;
}
