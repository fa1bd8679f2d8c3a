#include "gather/agent/job_state.h"

#include "gather/host/stuck_handler.h"

// After a failure the launcher brings down the other ranks, and what they die of is not news.
#define QUIET_TIME (60 * SECOND)
#define HEAD_START (500 * MILLISECOND)
#define FOREVER (INT64_MAX / 2)

static void unpark(const struct roster *roster) {
    ARRAY_EACH (member, roster->members)
        futex_post(&member->target.slot->parked, 0);
}

static void follow_failure(struct aftermath *aftermath, const struct incident *incident) {
    const struct incident_result *result = incident->result;
    nanos hold_time = incident->post->settings->hold_time;
    bool held = hold_time && result->reported && incident->bell.trigger != TRIGGER_KILLED;
    aftermath->held_until = held ? clock_now() + hold_time : 0;
    aftermath->failed_until = clock_now() + (held ? hold_time : 0) + QUIET_TIME;
    if (held || result->first == FIRST_UNKNOWN)
        return;
    if (result->first == FIRST_HERE)
        roster_release_failing(incident->roster, result->first_rank);
    aftermath->first_dies_until = clock_now() + HEAD_START;
}

void aftermath_begin(struct aftermath *aftermath, const struct incident *incident) {
    const struct bell *bell = &incident->bell;
    const struct settings *settings = incident->post->settings;
    if (trigger_is_failure(bell->trigger))
        follow_failure(aftermath, incident);
    if (bell->trigger == TRIGGER_TERMINATED)
        aftermath->ending_until = clock_now() + QUIET_TIME;
    if (bell->purpose == PURPOSE_RELEASE || bell->kill)
        aftermath->held_until = 0;
    if (bell->purpose == PURPOSE_RELEASE)
        unpark(incident->roster);
    if (!bell->kill && !incident->result->kill)
        return;
    aftermath->doomed = true;
    if (bell->trigger == TRIGGER_TIMEOUT && settings->hang_action == HANG_HOLD)
        aftermath->held_until = settings->hold_time ? clock_now() + settings->hold_time : FOREVER;
    aftermath->failed_until = MAX(clock_now(), aftermath->held_until) + QUIET_TIME;
}

void aftermath_tend(struct aftermath *aftermath, struct roster *roster) {
    nanos now = clock_now();
    if (now < aftermath->held_until || now < aftermath->first_dies_until)
        return;
    if (aftermath->doomed)
        roster_signal(roster, SIGKILL);
    aftermath->doomed = false;
    const struct member *failing = roster_failing(roster);
    if (failing && !aftermath_is_news(aftermath, failing->target.slot->fault.trigger))
        roster_release_failing(roster, ALL_RANKS);
    stuck_handlers_end(roster);
}

bool aftermath_is_news(const struct aftermath *aftermath, enum trigger trigger) {
    return clock_now() >= aftermath->failed_until &&
           (trigger == TRIGGER_CRASH || clock_now() >= aftermath->ending_until);
}

bool aftermath_is_teardown(const struct aftermath *aftermath) {
    return clock_now() >= aftermath->held_until &&
           !aftermath_is_news(aftermath, TRIGGER_TERMINATED);
}
