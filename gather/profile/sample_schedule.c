#include "gather/profile/sample_schedule.h"

#include <unistd.h>

#include "common/hash_index.h"
#include "common/memory.h"

// Looks may take one part of a core in this many.
enum { FIRST_PARTS = 4, LAST_PARTS = 100, ROUNDS_PER_PART = 8 };
enum { WARMING_ROUNDS = 4, INSTALMENTS = 128 };

struct pace pace_start(nanos interval, bool whole_run, size_t ranks, size_t cpus) {
    return (struct pace){.start = clock_now(),
                         .interval = interval,
                         .whole_run = whole_run,
                         .ranks = ranks,
                         .groups = ranks && ranks <= cpus ? ranks : 1,
                         .dice = getpid()};
}

// Each round begins with another group, or each would keep to one part of every interval.
struct pace_turn pace_turn(const struct pace *pace) {
    uint64_t offset = hash_mix(hash_mix(pace->dice, 1), pace->looks / pace->groups) % pace->groups;
    return (struct pace_turn){(pace->looks + offset) % pace->groups, pace->ranks / pace->groups};
}

uint64_t pace_samples(const struct pace *pace) {
    return pace->round_start / pace->interval + 1;
}

// A look that reads a binary or many threads takes far longer. It must not leave a gap as much
// longer, so it is paid for in instalments. Only the first rounds, which open every binary, are
// free.
static void note_cost(struct pace *pace, nanos cost) {
    if (pace->looks < WARMING_ROUNDS * pace->groups) {
        pace->cost = pace->looks ? MIN(pace->cost, cost) : cost;
        return;
    }
    nanos usual = MIN(cost, 4 * pace->cost + 16);
    pace->cost += (usual - pace->cost) / 16;
    pace->owed += cost - usual - pace->owed / INSTALMENTS;
}

static nanos shortest_span(const struct pace *pace) {
    return (pace->interval - 1) / (nanos)pace->groups + 1;
}

// The first look opens every binary, and says nothing of the next.
static nanos next_span(const struct pace *pace) {
    uint64_t rounds = pace->looks / pace->groups;
    uint64_t parts = FIRST_PARTS + rounds / (pace->whole_run ? 1 : ROUNDS_PER_PART);
    nanos cost = pace->cost + pace->owed / INSTALMENTS;
    nanos affordable = pace->looks > 1 ? cost * (nanos)MIN(parts, LAST_PARTS) : 0;
    nanos shortest = shortest_span(pace);
    return MAX(affordable, shortest);
}

// A look falls anywhere in its span of time, so that it cannot keep step with a loop.
nanos pace_next(struct pace *pace, nanos began, nanos cost) {
    note_cost(pace, cost);
    if (!pace->looks++)
        pace->span_end = shortest_span(pace);
    nanos span = next_span(pace);
    nanos from = MAX(pace->span_end, began - pace->start - span); // lost time is not made up for
    pace->span_end = from + span;
    if (pace->looks % pace->groups == 0)
        pace->round_start = from;
    double place = (double)(uint32_t)hash_mix(hash_mix(pace->dice, pace->looks), 0) / 0x1p32;
    return pace->start + from + (nanos)(place * (double)span);
}
