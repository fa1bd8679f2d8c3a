// The agent's decisions: every trigger in every state of the job, and what follows each request.
#include "gather/policy/policy.h"
#include "tests/support/support.h"
#include "tree-merge/model/report.h"

#define START (1000 * SECOND)
#define TIMEOUT (10 * SECOND)
#define HOLD (300 * SECOND)

// A policy with its settings and its clock.
struct agent {
    struct settings settings;
    struct policy policy;
    nanos now;
    bool is_deputy;
};

static struct actions step(struct agent *agent, struct policy_event event) {
    agent->policy.settings = &agent->settings;
    return policy_step(&agent->policy, &event, START + agent->now);
}

static struct actions finish(struct agent *agent, enum request_kind kind,
                             struct request_summary summary) {
    return step(agent, (struct policy_event){.kind = REQUEST_FINISHED,
                                             .request = &(struct request){.kind = kind},
                                             .sent_here = true,
                                             .is_first_host = !agent->is_deputy,
                                             .began = START + agent->now,
                                             .summary = summary});
}

static struct actions observe(struct agent *agent, struct host_status host) {
    return step(agent, (struct policy_event){.kind = HOST_OBSERVED, .host = host});
}

// What is done about the host, in a word.
static const char *reaction(struct agent *agent, struct host_status host) {
    struct actions actions = observe(agent, host);
    bool answers = false;
    for (int event = 0; event < EVENT_COUNT; event++)
        answers |= actions.answers[event];
    return actions.sends                    ? request_types[actions.request].name
           : actions.kills                  ? "kill"
           : actions.release == RELEASE_ALL ? "let-die"
           : actions.forgets_lost_ranks     ? "forget"
           : answers                        ? "answer"
                                            : "-";
}

// Gets there as a real job does.
static void bring_to(struct agent *agent, enum job_phase phase) {
    static const enum request_kind causes[JOB_PHASE_COUNT] = {[JOB_RUNNING] = REQUEST_SNAPSHOT,
                                                              [JOB_TERMINATING] = REQUEST_SIGTERM,
                                                              [JOB_HELD] = REQUEST_CRASH,
                                                              [JOB_FAILED] = REQUEST_CRASH,
                                                              [JOB_OVER] = REQUEST_OVER};
    agent->settings.hold_time = phase == JOB_HELD ? HOLD : 0;
    finish(agent, causes[phase], (struct request_summary){.reported = true});
    agent->settings.hold_time = 0;
    assert_int_equal(agent->policy.job.phase, phase);
}

#define FAILURE(trigger) .has_failure = true, .failure = (trigger)
#define WAITING(event) .waiting = {[event] = 2}
#define WITHOUT_THRESHOLD .hang_timeout = HANG_TIMEOUT_AUTO
#define IGNORING(trigger) .ignored = 1U << (trigger)

static const struct host_status crashed = {FAILURE(TRIGGER_CRASH)};
static const struct host_status stalled = {.is_first = true, .idle = TIMEOUT};

static void every_trigger_in_every_state(void **state) {
    // clang-format off
    static const struct {
        struct host_status host;
        struct settings settings;
        const char *reactions; // while running, terminating, held, failed and over
    } rows[] = {
        {{0}, {0}, "- - - - -"},
        {{FAILURE(TRIGGER_CRASH)}, {0}, "crash crash - let-die crash"},
        {{FAILURE(TRIGGER_ABORT)}, {0}, "abort let-die - let-die let-die"},
        {{FAILURE(TRIGGER_EXIT)}, {0}, "exit let-die - let-die let-die"},
        {{.has_lost_rank = true}, {0}, "killed forget forget forget forget"},
        {{FAILURE(TRIGGER_CRASH)}, {IGNORING(TRIGGER_CRASH)},
         "suppress-failure suppress-failure - let-die suppress-failure"},
        {{FAILURE(TRIGGER_ABORT)}, {IGNORING(TRIGGER_ABORT)},
         "suppress-failure let-die - let-die let-die"},
        {{FAILURE(TRIGGER_EXIT)}, {IGNORING(TRIGGER_ABORT)}, "exit let-die - let-die let-die"},
        {{.has_lost_rank = true}, {IGNORING(TRIGGER_KILLED)},
         "suppress-failure forget forget forget forget"},

        {{WAITING(EVENT_SIGTERM)}, {0}, "suppress-sigterm answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .has_stalled = true}, {0},
         "sigterm-if-stalled answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .is_at_time_limit = true}, {0},
         "sigterm answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM)}, {.on_sigterm = SIGTERM_ALWAYS},
         "sigterm answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .is_at_time_limit = true}, {.on_sigterm = SIGTERM_NEVER},
         "suppress-sigterm answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .has_stalled = true}, {IGNORING(TRIGGER_TERMINATED)},
         "suppress-sigterm answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .sharing = SHARING_NO}, {0}, "- answer answer answer answer"},

        {{WAITING(EVENT_SIGTERM), .may_miss_lost_host = true}, {0},
         "sigterm-probe answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .may_miss_lost_host = true, .is_at_time_limit = true}, {0},
         "sigterm answer answer answer answer"},
        {{WAITING(EVENT_SIGTERM), .may_miss_lost_host = true}, {IGNORING(TRIGGER_KILLED)},
         "suppress-sigterm answer answer answer answer"},

        {{.nears_silent_limit = true}, {0}, "- - - - -"},
        {{.nears_silent_limit = true, .has_stalled = true}, {0}, "time-limit - - - -"},
        {{.nears_silent_limit = true, .has_stalled = true}, {.on_sigterm = SIGTERM_NEVER},
         "- - - - -"},
        {{.nears_silent_limit = true, .has_stalled = true}, {IGNORING(TRIGGER_TERMINATED)},
         "- - - - -"},

        {{WAITING(EVENT_DUMP)}, {0}, "dump dump dump dump dump"},

        {{.is_first = true, .idle = TIMEOUT}, {.hang_timeout = TIMEOUT}, "hang-probe - - - -"},
        {{.is_first = true, .idle = TIMEOUT - 1}, {.hang_timeout = TIMEOUT}, "- - - - -"},
        {{.is_first = true, .idle = NOT_COUNTED}, {.hang_timeout = TIMEOUT}, "- - - - -"},
        {{.idle = TIMEOUT}, {.hang_timeout = TIMEOUT}, "- - - - -"},
        {{.is_first = true, .idle = HOLD}, {WITHOUT_THRESHOLD}, "- - - - -"},
        {{.long_wait = TIMEOUT}, {WITHOUT_THRESHOLD}, "deadlock-probe - - - -"},
        {{.long_wait = TIMEOUT, .sharing = SHARING_NO}, {WITHOUT_THRESHOLD}, "- - - - -"},
        {{.long_wait = TIMEOUT}, {WITHOUT_THRESHOLD, IGNORING(TRIGGER_TIMEOUT)}, "- - - - -"},
        {{.is_first = true, .idle = TIMEOUT}, {0}, "- - - - -"},
        {{.is_first = true, .idle = TIMEOUT}, {.hang_timeout = TIMEOUT, IGNORING(TRIGGER_TIMEOUT)},
         "- - - - -"},

        {{.is_first = true, .is_held_at_start = true}, {0}, "ping ping ping ping ping"},
        {{.is_held_at_start = true}, {0}, "- - - - -"},

        {{WAITING(EVENT_PROFILE_END), .is_first = true, .alive = 2}, {.profile = true},
         "profile-end profile-end profile-end profile-end answer"},
        {{WAITING(EVENT_PROFILE_END), .is_first = true, .alive = 3}, {.profile = true},
         "- - - - answer"},
        {{WAITING(EVENT_PROFILE_END), .alive = 2, .has_profile = true}, {0}, "- - - - answer"},
        {{WAITING(EVENT_PROFILE_END), .is_first = true, .alive = 2, .profiler_is_broken = true},
         {.profile = true}, "answer answer answer answer answer"},
        {{.nears_silent_limit = true, .has_profile = true}, {.profile = true},
         "profile-at-limit - - - -"},
        {{.nears_silent_limit = true, .has_profile = true}, {0}, "- - - - -"},

        // A failure comes before all else.
        {{FAILURE(TRIGGER_CRASH), .has_lost_rank = true, .waiting = {1, 1, 1}}, {0},
         "crash crash dump dump crash"},
    };
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO(buffer_release) struct buffer found = {0};
        buffer_format(&found, "row %zu:", i);
        for (enum job_phase phase = 0; phase < JOB_PHASE_COUNT; phase++) {
            struct agent agent = {.settings = rows[i].settings};
            bring_to(&agent, phase);
            buffer_format(&found, " %s", reaction(&agent, rows[i].host));
        }
        assert_string_equal(found.data, short_format("row %zu: %s", i, rows[i].reactions).text);
    }
}

static void every_request_in_every_state(void **state) {
    static const char unchanged[] = "running terminating held failed over";
    static const char fails[] = "failed failed failed failed failed";
    static const char terminates[] = "terminating terminating held failed over";
    static const char *const afterwards[REQUEST_KIND_COUNT] = {
        [REQUEST_CRASH] = fails,
        [REQUEST_ABORT] = fails,
        [REQUEST_EXIT] = fails,
        [REQUEST_KILLED] = fails,
        [REQUEST_HOST_LOST] = fails,
        [REQUEST_SUPPRESS_FAILURE] = fails,
        [REQUEST_PROFILE_AT_FAILURE] = fails,
        [REQUEST_PROFILE_AT_SIGTERM] = terminates,
        [REQUEST_SIGTERM] = terminates,
        [REQUEST_SIGTERM_IF_STALLED] = terminates,
        [REQUEST_SUPPRESS_SIGTERM] = terminates,
        [REQUEST_RELEASE] = "running terminating failed failed over",
        [REQUEST_OVER] = "over over held failed over"};
    for (enum request_kind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        AUTO(buffer_release) struct buffer found = {0};
        const char *name = request_types[kind].name;
        buffer_format(&found, "%s:", name);
        for (enum job_phase phase = 0; phase < JOB_PHASE_COUNT; phase++) {
            struct agent agent = {0};
            bring_to(&agent, phase);
            finish(&agent, kind, (struct request_summary){.reported = true});
            buffer_format(&found, " %s", job_phase_name(agent.policy.job.phase));
        }
        const char *expected = afterwards[kind] ? afterwards[kind] : unchanged;
        assert_string_equal(found.data, short_format("%s: %s", name, expected).text);
    }
}

static bool interrupts(enum job_phase phase, struct request request, nanos age,
                       struct host_status host) {
    struct agent agent = {0};
    bring_to(&agent, phase);
    agent.now = age;
    return step(&agent, (struct policy_event){REQUEST_GOES_ON, host, &request, .began = START})
        .interrupts;
}

static void a_failure_interrupts_what_is_done_for_a_running_job(void **state) {
    const struct host_status aborted = {FAILURE(TRIGGER_ABORT)};
    const struct host_status urgent[] = {
        crashed, aborted, {.has_lost_rank = true}, {WAITING(EVENT_SIGTERM)}};
    struct request snapshot = request_make(REQUEST_SNAPSHOT, HOLD), killing = snapshot;
    for (size_t i = 0; i < COUNT_OF(urgent); i++) {
        assert_true(interrupts(JOB_RUNNING, snapshot, SECOND, urgent[i]));
        assert_false(interrupts(JOB_HELD, snapshot, SECOND, urgent[i]));
        assert_false(interrupts(JOB_RUNNING, request_make(REQUEST_CRASH, HOLD), 0, urgent[i]));
    }
    assert_false(
        interrupts(JOB_RUNNING, snapshot, SECOND, (struct host_status){WAITING(EVENT_DUMP)}));

    // Another host may have killed its ranks already, and this one's then lose their connections.
    killing.kill = true;
    assert_true(interrupts(JOB_RUNNING, killing, 0, aborted));
    assert_false(interrupts(JOB_RUNNING, killing, SECOND, aborted));
    assert_true(interrupts(JOB_RUNNING, killing, SECOND, crashed));
}

static void an_interrupted_request_kills_nothing(void **state) {
    for (int interrupted = 0; interrupted < 2; interrupted++) {
        struct agent agent = {0};
        step(&agent,
             (struct policy_event){.kind = REQUEST_FINISHED,
                                   .request = &(struct request){REQUEST_SNAPSHOT, .kill = true},
                                   .summary.interrupted = interrupted});
        assert_string_equal(reaction(&agent, (struct host_status){0}), interrupted ? "-" : "kill");
    }
}

static void the_first_rank_to_fail_dies_first(void **state) {
    struct agent here = {0}, elsewhere = {0};
    assert_int_equal(
        finish(&here, REQUEST_CRASH, (struct request_summary){.first = FIRST_HERE}).release,
        RELEASE_FIRST);
    assert_int_equal(
        finish(&elsewhere, REQUEST_CRASH, (struct request_summary){.first = FIRST_ELSEWHERE})
            .release,
        RELEASE_NONE);
    elsewhere.now = HEAD_START - 1;
    assert_string_equal(reaction(&elsewhere, crashed), "-");
    elsewhere.now = HEAD_START;
    assert_string_equal(reaction(&elsewhere, crashed), "let-die");
}

static void a_job_that_survives_is_reported_again(void **state) {
    struct agent agent = {0};
    bring_to(&agent, JOB_FAILED);
    agent.now = TEARDOWN_TIME - 1;
    assert_string_equal(reaction(&agent, crashed), "let-die");
    agent.now = TEARDOWN_TIME;
    assert_string_equal(reaction(&agent, crashed), "crash");
}

static void each_silent_limit_is_looked_at_once_and_hides_no_failure(void **state) {
    struct agent agent = {0};
    const struct host_status near = {.nears_silent_limit = true, .has_stalled = true};
    finish(&agent, REQUEST_TIME_LIMIT, (struct request_summary){.reported = true});
    assert_string_equal(reaction(&agent, near), "-");
    assert_string_equal(reaction(&agent, (struct host_status){FAILURE(TRIGGER_ABORT)}), "abort");
    observe(&agent, (struct host_status){0});
    assert_string_equal(reaction(&agent, near), "time-limit");
}

static void a_job_that_is_over_stays_so(void **state) {
    struct agent agent = {0};
    bring_to(&agent, JOB_FAILED);
    finish(&agent, REQUEST_OVER, (struct request_summary){0});
    agent.now = TEARDOWN_TIME;
    observe(&agent, (struct host_status){0});
    assert_int_equal(agent.policy.job.phase, JOB_OVER);
}

static void a_hold_ends_by_time_or_release(void **state) {
    struct agent timed = {0}, released = {0};
    bring_to(&timed, JOB_HELD);
    timed.now = HOLD - 1;
    assert_string_equal(reaction(&timed, crashed), "-");
    timed.now = HOLD;
    assert_string_equal(reaction(&timed, crashed), "let-die");

    bring_to(&released, JOB_HELD);
    assert_int_equal(finish(&released, REQUEST_RELEASE, (struct request_summary){0}).start_hold,
                     START_HOLD_END);
    assert_string_equal(reaction(&released, crashed), "let-die");
}

static void only_a_reported_failure_with_a_living_rank_is_held(void **state) {
    struct agent killed = {.settings.hold_time = HOLD}, unreported = killed;
    finish(&killed, REQUEST_KILLED, (struct request_summary){.reported = true});
    finish(&unreported, REQUEST_CRASH, (struct request_summary){0});
    assert_int_equal(killed.policy.job.phase, JOB_FAILED);
    assert_int_equal(unreported.policy.job.phase, JOB_FAILED);
}

static void a_host_without_a_shared_directory_waits_briefly_on_sigterm(void **state) {
    struct agent agent = {0};
    struct host_status host = {WAITING(EVENT_SIGTERM), .sharing = SHARING_NO};
    assert_string_equal(reaction(&agent, host), "-");
    agent.now = SIGTERM_PATIENCE + 1;
    assert_string_equal(reaction(&agent, host), "answer");
}

static void sigterm_is_taken_for_a_failure_only_if_a_host_is_silent(void **state) {
    struct host_status host = {WAITING(EVENT_SIGTERM), .may_miss_lost_host = true};
    struct agent whole = {0}, lacking = {0};
    finish(&whole, REQUEST_SIGTERM_PROBE, (struct request_summary){.complete = true});
    assert_string_equal(reaction(&whole, host), "suppress-sigterm");
    finish(&lacking, REQUEST_SIGTERM_PROBE, (struct request_summary){0});
    assert_string_equal(reaction(&lacking, host), "host-lost");
    host.may_miss_lost_host = false; // ranks have left here too, as they do when they handle it
    assert_string_equal(reaction(&lacking, host), "suppress-sigterm");
}

static void the_watchdog_reports_only_if_all_hosts_are_idle(void **state) {
    struct agent agent = {.settings.hang_timeout = TIMEOUT};
    finish(&agent, REQUEST_HANG_PROBE, (struct request_summary){.idle = TIMEOUT - SECOND});
    assert_string_equal(reaction(&agent, stalled), "-");
    agent.now = SECOND;
    assert_string_equal(reaction(&agent, stalled), "hang-probe");
    finish(&agent, REQUEST_HANG_PROBE, (struct request_summary){.idle = TIMEOUT});
    assert_string_equal(reaction(&agent, stalled), "hang");
    finish(&agent, REQUEST_HANG, (struct request_summary){.reported = true, .kill = true});
    assert_string_equal(reaction(&agent, stalled), "kill");
    assert_string_equal(reaction(&agent, stalled), "-");
}

static void the_watchdog_reports_each_standstill_once(void **state) {
    struct agent agent = {.settings = {.hang_timeout = TIMEOUT, .hang_action = HANG_CONTINUE}};
    finish(&agent, REQUEST_HANG, (struct request_summary){.reported = true, .idle = TIMEOUT});
    agent.now = 5 * TIMEOUT;
    finish(&agent, REQUEST_HANG_PROBE, (struct request_summary){.idle = 6 * TIMEOUT});
    assert_string_equal(reaction(&agent, stalled), "-");
    finish(&agent, REQUEST_HANG_PROBE, (struct request_summary){.idle = TIMEOUT});
    assert_string_equal(reaction(&agent, stalled), "hang");
}

static void a_deputy_reports_a_hang_only_if_a_host_is_silent(void **state) {
    struct agent agent = {.settings.hang_timeout = TIMEOUT, .is_deputy = true};
    struct host_status host = {.is_deputy = true, .idle = TIMEOUT};
    assert_string_equal(reaction(&agent, host), "-");
    host.idle += DEPUTY_PATIENCE;
    assert_string_equal(reaction(&agent, host), "hang-probe");
    finish(&agent, REQUEST_HANG_PROBE, (struct request_summary){.idle = TIMEOUT, .complete = true});
    agent.now = TIMEOUT;
    assert_string_equal(reaction(&agent, host), "-");
    agent.now += DEPUTY_PATIENCE;
    assert_string_equal(reaction(&agent, host), "hang-probe");
    finish(&agent, REQUEST_HANG_PROBE, (struct request_summary){.idle = TIMEOUT});
    assert_string_equal(reaction(&agent, host), "hang");
    host.is_deputy = false;
    assert_string_equal(reaction(&agent, host), "-");
}

static void a_lost_agent_is_reported_at_once_only_as_a_last_chance(void **state) {
    struct agent agent = {0}, ignoring = {.settings = {IGNORING(TRIGGER_KILLED)}};
    struct host_status lost_agent = {.lost_host = LOST_AGENT}, lost_host = {.lost_host = LOST_HOST};
    assert_string_equal(reaction(&agent, lost_agent), "last-stacks");
    assert_string_equal(reaction(&agent, lost_host), "host-lost");
    assert_string_equal(reaction(&ignoring, lost_host), "-");
    bring_to(&agent, JOB_TERMINATING);
    assert_string_equal(reaction(&agent, lost_host), "-");
}

// Lets time pass while a wait goes on that began at `since`. Each probe takes `cost`, and finds
// nothing. Returns how many there were.
static int probes_until(struct agent *agent, struct host_status host, nanos since, nanos end,
                        nanos cost) {
    int probes = 0;
    for (; agent->now < end; agent->now += SECOND) {
        nanos wait = agent->now - since;
        host.long_wait = wait >= deadlock_patience(host.is_first) ? wait : 0;
        if (!observe(agent, host).sends)
            continue;
        probes++;
        agent->now += cost;
        step(agent,
             (struct policy_event){.kind = REQUEST_FINISHED,
                                   .request = &(struct request){.kind = REQUEST_DEADLOCK_PROBE},
                                   .began = START + agent->now - cost});
    }
    return probes;
}

static void probes_grow_rare_while_a_wait_goes_on_and_a_new_wait_gets_one_soon(void **state) {
    const nanos hour = 3600 * SECOND;
    struct agent agent = {.settings = {WITHOUT_THRESHOLD}};
    struct host_status host = {.is_first = true};
    assert_int_equal(probes_until(&agent, host, 0, 41 * SECOND, 0), 4); // at 5, 10, 20 and 40 s
    probes_until(&agent, host, 0, hour, 0);
    assert_int_equal(probes_until(&agent, host, 0, 2 * hour, 0), 6);
    assert_int_equal(probes_until(&agent, host, 2 * hour, 2 * hour + 6 * SECOND, 0), 1);
    host.sharing = SHARING_NO;
    probes_until(&agent, host, 2 * hour, 3 * hour, 0);
    assert_int_equal(probes_until(&agent, host, 2 * hour, 4 * hour, 0), 120);
}

static void slow_probes_are_spaced_out(void **state) {
    struct agent agent = {.settings = {WITHOUT_THRESHOLD}};
    int probes = 0;
    while (agent.now < 1000 * SECOND)
        probes += probes_until(&agent, (struct host_status){0}, agent.now, agent.now + 8 * SECOND,
                               20 * SECOND);
    assert_in_range(probes, 8, 1000 / 20 / PROBE_SHARE);
}

static void only_a_certain_deadlock_is_reported_and_only_once(void **state) {
    struct agent agent = {.settings = {WITHOUT_THRESHOLD, .hang_action = HANG_CONTINUE}};
    struct host_status host = {.long_wait = TIMEOUT};
    finish(&agent, REQUEST_DEADLOCK_PROBE, (struct request_summary){.certain = true});
    assert_string_equal(reaction(&agent, host), "deadlock");
    finish(&agent, REQUEST_DEADLOCK, (struct request_summary){0});
    assert_string_equal(reaction(&agent, host), "-");
    agent.now = HOLD;
    assert_string_equal(reaction(&agent, host), "deadlock-probe");
    finish(&agent, REQUEST_DEADLOCK, (struct request_summary){.certain = true, .reported = true});
    agent.now = 100 * HOLD;
    assert_string_equal(reaction(&agent, host), "-");
}

static void a_held_hang_is_killed_on_release(void **state) {
    struct agent agent = {.settings = {.hang_timeout = TIMEOUT, .hang_action = HANG_HOLD}};
    finish(&agent, REQUEST_HANG, (struct request_summary){.reported = true, .kill = true});
    agent.now = 1000 * HOLD;
    assert_string_equal(reaction(&agent, stalled), "-");
    finish(&agent, REQUEST_RELEASE, (struct request_summary){0});
    assert_string_equal(reaction(&agent, stalled), "kill");
}

static void a_start_hold_is_announced_once_even_if_hosts_are_silent(void **state) {
    struct agent agent = {0};
    struct host_status host = {.is_first = true, .is_held_at_start = true};
    for (int ping = 1; ping <= PING_LIMIT; ping++) {
        assert_string_equal(reaction(&agent, host), "ping");
        assert_int_equal(finish(&agent, REQUEST_PING, (struct request_summary){0}).start_hold,
                         ping < PING_LIMIT ? START_HOLD_UNCHANGED : START_HOLD_ANNOUNCE_PARTLY);
    }
    assert_string_equal(reaction(&agent, host), "-");
}

static void the_profiler_gives_way_to_requests_that_take_stacks(void **state) {
    struct agent agent = {.settings.profile = true};
    struct policy_event began = {.kind = REQUEST_BEGAN};
    assert_int_equal(observe(&agent, (struct host_status){0}).profiler, PROFILER_RUN);
    began.request = &(struct request){.kind = REQUEST_SNAPSHOT};
    assert_int_equal(step(&agent, began).profiler, PROFILER_PAUSE);
    assert_int_equal(finish(&agent, REQUEST_SNAPSHOT, (struct request_summary){0}).profiler,
                     PROFILER_RESUME);
    began.request = &(struct request){.kind = REQUEST_HANG_PROBE};
    assert_int_equal(step(&agent, began).profiler, PROFILER_UNCHANGED);
    assert_int_equal(finish(&agent, REQUEST_PROFILE_END, (struct request_summary){0}).profiler,
                     PROFILER_STOP);
    assert_int_equal(observe(&agent, (struct host_status){0}).profiler, PROFILER_UNCHANGED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_trigger_in_every_state),
        cmocka_unit_test(every_request_in_every_state),
        cmocka_unit_test(a_failure_interrupts_what_is_done_for_a_running_job),
        cmocka_unit_test(an_interrupted_request_kills_nothing),
        cmocka_unit_test(the_first_rank_to_fail_dies_first),
        cmocka_unit_test(a_job_that_survives_is_reported_again),
        cmocka_unit_test(each_silent_limit_is_looked_at_once_and_hides_no_failure),
        cmocka_unit_test(a_job_that_is_over_stays_so),
        cmocka_unit_test(a_hold_ends_by_time_or_release),
        cmocka_unit_test(only_a_reported_failure_with_a_living_rank_is_held),
        cmocka_unit_test(a_host_without_a_shared_directory_waits_briefly_on_sigterm),
        cmocka_unit_test(sigterm_is_taken_for_a_failure_only_if_a_host_is_silent),
        cmocka_unit_test(the_watchdog_reports_only_if_all_hosts_are_idle),
        cmocka_unit_test(the_watchdog_reports_each_standstill_once),
        cmocka_unit_test(probes_grow_rare_while_a_wait_goes_on_and_a_new_wait_gets_one_soon),
        cmocka_unit_test(slow_probes_are_spaced_out),
        cmocka_unit_test(only_a_certain_deadlock_is_reported_and_only_once),
        cmocka_unit_test(a_deputy_reports_a_hang_only_if_a_host_is_silent),
        cmocka_unit_test(a_lost_agent_is_reported_at_once_only_as_a_last_chance),
        cmocka_unit_test(a_held_hang_is_killed_on_release),
        cmocka_unit_test(a_start_hold_is_announced_once_even_if_hosts_are_silent),
        cmocka_unit_test(the_profiler_gives_way_to_requests_that_take_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
