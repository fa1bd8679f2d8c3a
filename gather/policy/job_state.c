#include "gather/policy/job_state.h"

static const struct {
    const char *name;
    bool reports_crashes, reports_others, is_ending;
} phases[JOB_PHASE_COUNT] = {
    [JOB_RUNNING] = {"running", .reports_crashes = true, .reports_others = true},
    [JOB_TERMINATING] = {"terminating", .reports_crashes = true, .is_ending = true},
    [JOB_HELD] = {"held", .is_ending = false},
    [JOB_FAILED] = {"failed", .is_ending = true},
    [JOB_OVER] = {"over", .reports_crashes = true, .is_ending = true},
};

const char *job_phase_name(enum job_phase phase) {
    return phases[phase].name;
}

static void enter(struct job_state *job, enum job_phase phase, nanos until) {
    job->phase = phase;
    job->until = until;
}

void job_state_advance(struct job_state *job, nanos now) {
    if (!job->until || now < job->until)
        return;
    if (job->phase == JOB_HELD)
        job_state_fail(job, now);
    else
        enter(job, job->is_over ? JOB_OVER : JOB_RUNNING, 0);
}

void job_state_fail(struct job_state *job, nanos now) {
    enter(job, JOB_FAILED, now + TEARDOWN_TIME);
}

void job_state_hold(struct job_state *job, nanos duration, nanos now) {
    enter(job, JOB_HELD, now + duration);
}

void job_state_end_hold(struct job_state *job, nanos now) {
    if (job->phase == JOB_HELD)
        job_state_fail(job, now);
}

void job_state_terminate(struct job_state *job, nanos now) {
    if (job->phase == JOB_RUNNING || job->phase == JOB_TERMINATING)
        enter(job, JOB_TERMINATING, now + TEARDOWN_TIME);
}

void job_state_set_over(struct job_state *job) {
    job->is_over = true;
    if (job->phase == JOB_RUNNING || job->phase == JOB_TERMINATING)
        enter(job, JOB_OVER, 0);
}

bool job_state_should_report(const struct job_state *job, enum trigger trigger) {
    return trigger == TRIGGER_CRASH ? phases[job->phase].reports_crashes
                                    : phases[job->phase].reports_others;
}

bool job_state_is_ending(const struct job_state *job) {
    return phases[job->phase].is_ending;
}
