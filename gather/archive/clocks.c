#include "gather/archive/clocks.h"

#include <math.h>

#include "gather/archive/calls.h"

// Twice the rate at which NTP may slew a clock, with as much again to spare.
#define MOST_DRIFT 2e-3
// Bounds that are further apart than this say less than MPI_Init does.
#define WIDE ((double)MILLISECOND)
// Keeps converted times within an integer, whatever the files hold.
#define MOST_OFFSET 1e18
enum { SEARCH_STEPS = 48 };

// Times count from each host's `started`. At the first host's time `at`, the second's clock is at
// most, or at least, `lead` ahead.
struct bound {
    double at, lead;
};
enum { AT_MOST, AT_LEAST };
struct host_pair {
    uint32_t hosts[2];
    ARRAY(struct bound) bounds[2];
};

struct evidence {
    struct job_trace *trace;
    ARRAY(struct host_pair) pairs;
    struct hash_index by_hosts;
};

static struct host_pair *find_pair(struct evidence *evidence, uint32_t low, uint32_t high) {
    uint64_t hash = hash_mix(0, (uint64_t)low << 32 | high);
    for (size_t cursor = 0, at;
         evidence->pairs.count && hash_index_next(&evidence->by_hosts, hash, &cursor, &at);) {
        struct host_pair *known = &evidence->pairs.items[at];
        if (known->hosts[0] == low && known->hosts[1] == high)
            return known;
    }
    hash_index_add(&evidence->by_hosts, hash, evidence->pairs.count);
    struct host_pair *pair = ARRAY_ADD(evidence->pairs);
    *pair = (struct host_pair){.hosts = {low, high}};
    return pair;
}

static void note_order(struct evidence *evidence, struct event_ref before, struct event_ref after) {
    const struct job_trace *trace = evidence->trace;
    uint32_t from = trace_host_of(trace, before.location),
             to = trace_host_of(trace, after.location);
    if (from == to)
        return;
    double sent = (double)(trace_event(trace, before)->time - trace->hosts.items[from].started);
    double arrived = (double)(trace_event(trace, after)->time - trace->hosts.items[to].started);
    struct host_pair *pair = find_pair(evidence, MIN(from, to), MAX(from, to));
    if (from < to)
        *ARRAY_ADD(pair->bounds[AT_MOST]) = (struct bound){sent, arrived - sent};
    else
        *ARRAY_ADD(pair->bounds[AT_LEAST]) = (struct bound){arrived, sent - arrived};
}

// A collective counts only between its anchor and each other member, not between all pairs.
static void note_event(struct evidence *evidence, struct event_ref ref) {
    const struct job_trace *trace = evidence->trace;
    const struct event *event = trace_event(trace, ref);
    if (event_is_receive(event))
        note_order(evidence, event->partner, ref);
    if (!event_ends_collective(event))
        return;
    const struct collective *collective = &trace->collectives.items[event->subject];
    if (collective_awaits_anchor(trace, event))
        note_order(evidence, collective->anchor, ref);
    if (collective_awaits_all(trace, event) &&
        event->partner.location == collective->anchor.location)
        for (struct event_ref member = collective->first; member.location != NONE;
             member = trace_event(trace, member)->partner)
            note_order(evidence, member, ref);
}

// The leads at time 0 that fit all bounds, at this drift. Empty if `least` is above `most`.
struct range {
    double least, most;
};
static struct range leads_at(const struct host_pair *pair, double drift) {
    struct range range = {-INFINITY, INFINITY};
    ARRAY_EACH (bound, pair->bounds[AT_MOST])
        range.most = MIN(range.most, bound->lead - drift * bound->at);
    ARRAY_EACH (bound, pair->bounds[AT_LEAST])
        range.least = MAX(range.least, bound->lead - drift * bound->at);
    return range;
}

static double room_at(const struct host_pair *pair, double drift) {
    struct range range = leads_at(pair, drift);
    return range.most - range.least;
}

// The room is concave in the drift. If all messages went one way first and then the other, it grows
// without end, and then the least drift that fits is taken.
static double find_drift(const struct host_pair *pair) {
    if (room_at(pair, 0) >= 0)
        return 0;
    double low = -MOST_DRIFT, high = MOST_DRIFT;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double third = (high - low) / 3;
        if (room_at(pair, low + third) < room_at(pair, high - third))
            low += third;
        else
            high -= third;
    }
    if (low > -MOST_DRIFT && high < MOST_DRIFT)
        return low;
    double fits = low, fails = 0;
    for (int step = 0; step < SEARCH_STEPS; step++)
        *(room_at(pair, (fits + fails) / 2) >= 0 ? &fits : &fails) = (fits + fails) / 2;
    return fits;
}

static double clamp(double value, double least, double most) {
    return MIN(MAX(value, least), most);
}

// Sets the clock of one host of the pair from that of the other.
static void place(struct job_trace *trace, const struct host_pair *pair, int side) {
    double drift = find_drift(pair);
    struct range range = leads_at(pair, drift);
    double lead = range.most - range.least > WIDE ? clamp(0, range.least, range.most)
                                                  : (range.least + range.most) / 2;
    // The known host's time is `shift + rate * t` when the other's is t.
    double rate = side ? 1 / (1 + drift) : 1 + drift, shift = side ? -lead * rate : lead;
    const struct traced_host *known = &trace->hosts.items[pair->hosts[!side]];
    struct traced_host *host = &trace->hosts.items[pair->hosts[side]];
    host->offset = clamp(known->offset + (1 + known->drift) * shift, -MOST_OFFSET, MOST_OFFSET);
    host->drift = clamp((1 + known->drift) * rate - 1, -2 * MOST_DRIFT, 2 * MOST_DRIFT);
}

static size_t weight_of(const struct host_pair *pair) {
    return MIN(pair->bounds[AT_MOST].count, pair->bounds[AT_LEAST].count);
}

static int order_by_weight(const void *a, const void *b) {
    return ORDER(weight_of(b), weight_of(a));
}

// Returns whether it has placed any.
static bool place_neighbours(const struct evidence *evidence, bool *placed, size_t least_weight) {
    bool has_placed = false;
    ARRAY_EACH (pair, evidence->pairs) {
        int side = placed[pair->hosts[0]];
        if (side == placed[pair->hosts[1]] || weight_of(pair) < least_weight)
            continue;
        place(evidence->trace, pair, side);
        has_placed = placed[pair->hosts[side]] = true;
    }
    return has_placed;
}

// Along a tree of the pairs that have talked most in both directions.
static void place_hosts(const struct evidence *evidence) {
    size_t count = evidence->trace->hosts.count;
    AUTO_FREE bool *placed = NEW(bool, count);
    for (size_t host = 0; host < count; host++) {
        bool goes_on = !placed[host];
        placed[host] = true;
        while (goes_on)
            goes_on =
                place_neighbours(evidence, placed, 1) || place_neighbours(evidence, placed, 0);
    }
}

void clocks_estimate(struct job_trace *trace) {
    struct evidence evidence = {trace};
    for (uint32_t at = 0; trace->hosts.count > 1 && at < trace->locations.count; at++)
        for (uint32_t i = 0; i < trace->locations.items[at].events.count; i++)
            note_event(&evidence, (struct event_ref){at, i});
    ARRAY_SORT(evidence.pairs, order_by_weight);
    place_hosts(&evidence);
    ARRAY_EACH (pair, evidence.pairs) {
        free(pair->bounds[AT_MOST].items);
        free(pair->bounds[AT_LEAST].items);
    }
    free(evidence.pairs.items);
    hash_index_release(&evidence.by_hosts);
}
