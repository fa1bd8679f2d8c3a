#include "gather/profile/sample_schedule.h"

#include <unistd.h>

#include "common/hash_index.h"
#include "common/memory.h"

// Captures may take one part of a core in this many.
enum { FIRST_PARTS = 4, LAST_PARTS = 100, ROUNDS_PER_PART = 8 };
enum { WARMING_ROUNDS = 4, AMORTIZED_OVER = 128 };

struct sample_schedule schedule_start(nanos interval, bool whole_run, size_t ranks, size_t cpus) {
    return (struct sample_schedule){.start = clock_now(),
                                    .interval = interval,
                                    .whole_run = whole_run,
                                    .ranks = ranks,
                                    .groups = ranks && ranks <= cpus ? ranks : 1,
                                    .seed = getpid()};
}

// Each round begins with another group, or each would keep to one part of every interval.
struct schedule_turn schedule_turn(const struct sample_schedule *schedule) {
    uint64_t offset = hash_mix(hash_mix(schedule->seed, 1), schedule->captures / schedule->groups) %
                      schedule->groups;
    return (struct schedule_turn){(schedule->captures + offset) % schedule->groups,
                                  schedule->ranks / schedule->groups};
}

uint64_t schedule_samples(const struct sample_schedule *schedule) {
    return schedule->round_start / schedule->interval + 1;
}

// A capture that reads a binary or many threads takes far longer. It must not leave a gap as much
// longer, so its cost is amortized. Only the first rounds, which open every binary, are
// free.
static void note_cost(struct sample_schedule *schedule, nanos cost) {
    if (schedule->captures < WARMING_ROUNDS * schedule->groups) {
        schedule->cost = schedule->captures ? MIN(schedule->cost, cost) : cost;
        return;
    }
    nanos usual = MIN(cost, 4 * schedule->cost + 16);
    schedule->cost += (usual - schedule->cost) / 16;
    schedule->debt += cost - usual - schedule->debt / AMORTIZED_OVER;
}

static nanos shortest_span(const struct sample_schedule *schedule) {
    return (schedule->interval - 1) / (nanos)schedule->groups + 1;
}

// The first capture opens every binary, and says nothing of the next.
static nanos next_span(const struct sample_schedule *schedule) {
    uint64_t rounds = schedule->captures / schedule->groups;
    uint64_t parts = FIRST_PARTS + rounds / (schedule->whole_run ? 1 : ROUNDS_PER_PART);
    nanos cost = schedule->cost + schedule->debt / AMORTIZED_OVER;
    parts = MIN(parts, LAST_PARTS) * (schedule->is_traced ? 2 : 1);
    nanos affordable = schedule->captures > 1 ? cost * (nanos)parts : 0;
    nanos shortest = shortest_span(schedule);
    return MAX(affordable, shortest);
}

// A capture falls anywhere in its span of time, so that it cannot keep step with a loop.
nanos schedule_next(struct sample_schedule *schedule, nanos began, nanos cost) {
    note_cost(schedule, cost);
    if (!schedule->captures++)
        schedule->span_end = shortest_span(schedule);
    nanos span = next_span(schedule);
    nanos from =
        MAX(schedule->span_end, began - schedule->start - span); // lost time is not made up for
    schedule->span_end = from + span;
    if (schedule->captures % schedule->groups == 0)
        schedule->round_start = from;
    double place =
        (double)(uint32_t)hash_mix(hash_mix(schedule->seed, schedule->captures), 0) / 0x1p32;
    return schedule->start + from + (nanos)(place * (double)span);
}
