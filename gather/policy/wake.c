#include "gather/policy/wake.h"

#include "common/hash_index.h"
#include "gather/protocol/request.h"

#define SHORTEST_PAUSE (2 * MILLISECOND)
#define LAST_QUESTIONS_TIME (150 * MILLISECOND)
enum { LEVELS_PER_POLL = 10, FEWEST_POLLS_PER_SECOND = 100, LEAF_QUESTIONS_PER_SECOND = 10000 };

size_t ring_sources(struct ring_place place, uint32_t sources[RING_LEVELS]) {
    size_t count = 0;
    uint64_t index = place.own / place.stride;
    for (uint64_t skip = 1; count < RING_LEVELS && index % skip == 0; skip *= RING_SKIP) {
        uint64_t source = place.own + skip * place.stride;
        if (source < place.end || place.own)
            sources[count++] = source < place.end ? source : 0;
        if (source >= place.end)
            break;
    }
    return count;
}

// The levels of the ring add up to a geometric series.
static int64_t polls_left_by_waits(uint32_t hosts) {
    int64_t waits = (int64_t)hosts * RING_SKIP / (RING_SKIP - 1);
    return POLLS_PER_SECOND - waits / (NFS_LOCK_RETRY / SECOND);
}

bool wake_affords_nfs_waits(uint32_t hosts) {
    return polls_left_by_waits(hosts) >= FEWEST_POLLS_PER_SECOND;
}

nanos wake_poll_interval(uint32_t hosts, bool waits_on_nfs) {
    nanos usual = request_poll_interval(hosts);
    if (!waits_on_nfs || !wake_affords_nfs_waits(hosts))
        return usual;
    return MAX(usual, hosts * (SECOND / polls_left_by_waits(hosts)));
}

nanos wake_next_poll(uint32_t lowest_rank, nanos interval, nanos now) {
    uint64_t turn = hash_mix(hash_mix(1, lowest_rank), 1) % interval;
    return now + interval - (nanos)((now + turn) % interval);
}

nanos wake_next_pmix_poll(uint32_t host, unsigned fanout, nanos interval, nanos wall_clock) {
    nanos lag = 0;
    for (; host > 0; host = (host - 1) / fanout)
        lag += interval / LEVELS_PER_POLL;
    return wall_clock + interval - (wall_clock + interval - lag % interval) % interval;
}

nanos wake_request_age(uint32_t hosts, bool relies_on_bells, nanos apparent) {
    nanos interval = request_poll_interval(hosts);
    if (relies_on_bells)
        return 0;
    return apparent >= 0 && apparent <= interval ? apparent : interval / 2;
}

nanos wake_pause(uint32_t hosts, nanos elapsed) {
    return MIN(SHORTEST_PAUSE + elapsed / 50, request_poll_interval(hosts));
}

nanos wake_leaf_pause(uint32_t hosts) {
    return hosts * (SECOND / LEAF_QUESTIONS_PER_SECOND);
}

nanos wake_last_questions(uint32_t hosts) {
    return LAST_QUESTIONS_TIME + wake_leaf_pause(hosts);
}
