#include "gather/agent/job_state.h"

#include "gather/host/stuck_handler.h"

// After a failure the launcher brings down the other ranks, and what they die of is not news.
#define QUIET_TIME (60 * SECOND)
#define HEAD_START (500 * MILLISECOND)
#define FOREVER (INT64_MAX / 2)

static void unpark(const struct local_ranks *ranks_here) {
    ARRAY_EACH (local, ranks_here->locals)
        futex_post(&shm_view_raw(local->target.shm)->held_at_start, 0);
}

static void follow_failure(struct aftermath *aftermath, const struct incident *incident) {
    const struct incident_result *result = incident->result;
    nanos hold_time = incident->post->settings->hold_time;
    bool held = hold_time && result->reported && incident->request.trigger != TRIGGER_KILLED;
    aftermath->held_until = held ? clock_now() + hold_time : 0;
    aftermath->failed_until = clock_now() + (held ? hold_time : 0) + QUIET_TIME;
    if (held || result->first == FIRST_UNKNOWN)
        return;
    if (result->first == FIRST_HERE)
        local_ranks_release_failing(incident->ranks_here, result->first_rank);
    aftermath->first_dies_until = clock_now() + HEAD_START;
}

void aftermath_begin(struct aftermath *aftermath, const struct incident *incident) {
    const struct request *request = &incident->request;
    const struct settings *settings = incident->post->settings;
    if (trigger_is_failure(request->trigger))
        follow_failure(aftermath, incident);
    if (request->trigger == TRIGGER_TERMINATED)
        aftermath->ending_until = clock_now() + QUIET_TIME;
    if (request->purpose == PURPOSE_RELEASE || request->kill)
        aftermath->held_until = 0;
    if (request->purpose == PURPOSE_RELEASE)
        unpark(incident->ranks_here);
    if (!request->kill && !incident->result->kill)
        return;
    aftermath->doomed = true;
    if (request->trigger == TRIGGER_TIMEOUT && settings->hang_action == HANG_HOLD)
        aftermath->held_until = settings->hold_time ? clock_now() + settings->hold_time : FOREVER;
    aftermath->failed_until = MAX(clock_now(), aftermath->held_until) + QUIET_TIME;
}

void aftermath_tend(struct aftermath *aftermath, struct local_ranks *ranks_here) {
    nanos now = clock_now();
    if (now < aftermath->held_until || now < aftermath->first_dies_until)
        return;
    if (aftermath->doomed)
        local_ranks_signal(ranks_here, SIGKILL);
    aftermath->doomed = false;
    const struct local_rank *failing = local_ranks_failing(ranks_here);
    if (failing && !aftermath_is_news(aftermath, shm_view_raw(failing->target.shm)->fault.trigger))
        local_ranks_release_failing(ranks_here, ALL_RANKS);
    stuck_handlers_end(ranks_here);
}

bool aftermath_is_news(const struct aftermath *aftermath, enum trigger trigger) {
    return clock_now() >= aftermath->failed_until &&
           (trigger == TRIGGER_CRASH || clock_now() >= aftermath->ending_until);
}

bool aftermath_is_teardown(const struct aftermath *aftermath) {
    return clock_now() >= aftermath->held_until &&
           !aftermath_is_news(aftermath, TRIGGER_TERMINATED);
}
