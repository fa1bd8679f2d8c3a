#include "gather/profile/call_totals.h"

#include <string.h>

#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/shared_read.h"
#include "signal-handler/shm/recorder_shm.h"

_Static_assert((int)TOTAL_CLASSES == SIZE_CLASSES, "reports use the recorder's classes");
_Static_assert((int)WAIT_LATE_SENDER == LOSS_LATE_SENDER &&
                   (int)WAIT_LATE_RECEIVER == LOSS_LATE_RECEIVER &&
                   (int)WAIT_LAST_RANK == LOSS_LAST_RANK,
               "and its wait states");

struct timing_start {
    struct timing timing;
    nanos time;
    uint64_t completed; // by the first thread
};

struct timing_start *timing_start_now(const struct target *target) {
    const struct timing *timing = shm_timing(target->shm);
    const struct recorder_shm *recorder = shm_recorder(target->shm);
    struct timing_start *start = timing ? NEW(struct timing_start, 1) : NULL;
    if (start) {
        memcpy(&start->timing, timing, sizeof *timing);
        start->time = clock_now();
        start->completed = recorder ? recorder->threads[0].completed : UINT64_MAX;
    }
    return start;
}

static struct measure name_call(enum measure_kind kind, uint64_t key, uint64_t time,
                                struct rank_capture *rank) {
    return (struct measure){.kind = kind,
                            .name = recorder_call_name(key_call(key)),
                            .place = recorder_site_name(&rank->space, key_site(key)),
                            .weight = weight_of(time, rank->target.rank)};
}

// A rank's times, counts and bytes together stay under this: 2 years in nanoseconds, or 64 PiB.
// More is a sign of overwritten memory, and would make the report unreadable.
#define AMOUNT_BUDGET (UINT64_C(1) << 56)

// Takes `amount` from the budget, if that much is left.
static bool spend(uint64_t *budget, uint64_t amount) {
    if (amount > *budget)
        return false;
    *budget -= amount;
    return true;
}

static bool is_plausible(const struct measure *measure, uint64_t *budget) {
    uint64_t left = *budget;
    bool fits = spend(&left, measure->weight.sum) && spend(&left, measure->bytes) &&
                spend(&left, measure->count) && measure->number <= AMOUNT_BUDGET;
    for (int i = 0; i < SIZE_CLASSES; i++)
        fits &= measure->sizes[i] <= measure->count;
    if (fits)
        *budget = left;
    return fits;
}

static void add_waiting(const struct call_total *total, const struct call_total *before,
                        const struct measure *call, struct profile *own, uint64_t *budget) {
    for (int state = 0; state < WAIT_STATE_COUNT; state++) {
        uint64_t time = total->waited[state] - before->waited[state];
        if (time && spend(budget, time))
            *ARRAY_ADD(own->measures) =
                (struct measure){.kind = MEASURE_LOSS,
                                 .loss = state,
                                 .name = call->name,
                                 .place = call->place,
                                 .weight = weight_of(time, call->weight.max_rank)};
    }
}

static void add_total(const struct call_total *total, const struct call_total *before, uint64_t key,
                      struct rank_capture *rank, struct profile *own, uint64_t *budget) {
    uint64_t sizes[SIZE_CLASSES], count = 0;
    for (int i = 0; i < SIZE_CLASSES; i++) {
        sizes[i] = total->sizes[i] - before->sizes[i];
        count += sizes[i];
    }
    if (!count)
        return;
    struct measure measure = name_call(MEASURE_CALL, key, total->time - before->time, rank);
    measure.count = count;
    measure.bytes = total->bytes - before->bytes;
    memcpy(measure.sizes, sizes, sizeof sizes);
    if (!is_plausible(&measure, budget))
        return;
    *ARRAY_ADD(own->measures) = measure;
    add_waiting(total, before, &measure, own, budget);
}

static void add_instance(const struct instance *instance, struct rank_capture *rank,
                         struct profile *own, uint64_t *budget) {
    struct measure measure = name_call(MEASURE_INSTANCE, SHARED_VALUE(instance->key),
                                       SHARED_VALUE(instance->time), rank);
    measure.comm = instance->comm;
    measure.number = SHARED_VALUE(instance->number);
    measure.count = SHARED_VALUE(instance->size);
    if (is_plausible(&measure, budget))
        *ARRAY_ADD(own->measures) = measure;
}

static bool has_instance(const struct timing *timing, const struct instance *wanted) {
    uint32_t count = shared_count(&timing->instance_count, INSTANCE_LIMIT);
    for (const struct instance *at = timing->instances; at < timing->instances + count; at++)
        if (at->comm == wanted->comm && at->number == wanted->number)
            return true;
    return false;
}

static void add_timing(const struct timing *timing, const struct timing *before,
                       struct rank_capture *rank, struct profile *own) {
    uint64_t budget = AMOUNT_BUDGET;
    for (size_t i = 0; i < TOTAL_LIMIT; i++)
        add_total(&timing->totals[i], &before->totals[i], timing->totals[i].key, rank, own,
                  &budget);
    for (unsigned call = 0; call < CALL_COUNT; call++)
        add_total(&timing->siteless[call], &before->siteless[call], call_key(call, 0), rank, own,
                  &budget);
    uint32_t instances = shared_count(&timing->instance_count, INSTANCE_LIMIT);
    for (uint32_t i = 0; i < instances; i++)
        if (!has_instance(before, &timing->instances[i]))
            add_instance(&timing->instances[i], rank, own, &budget);
}

// Keeps the longest, in order.
static void keep_peer(struct rank_time *waits, struct waited_peer peer) {
    for (size_t i = 0; i < WAITED_PEER_LIMIT; i++)
        if (peer.time > waits->peers[i].time) {
            struct waited_peer shorter = waits->peers[i];
            waits->peers[i] = peer;
            peer = shorter;
        }
}

static void add_peers(const struct timing *timing, const struct timing *before,
                      const struct target *target, struct rank_time *waits) {
    for (size_t i = 0; i < PEER_WAIT_LIMIT; i++) {
        uint64_t peer = timing->waited_for[i].rank_plus_1 - 1;
        uint64_t time =
            MIN(timing->waited_for[i].time - before->waited_for[i].time, (uint64_t)waits->waited);
        if (peer < shm_launch(target->shm)->size && peer != target->rank)
            keep_peer(waits, (struct waited_peer){peer, (nanos)time});
    }
}

// In a job that hangs, most of the time is in a call that has not returned. Returns its time.
static nanos add_open_call(const struct recorder_shm *recorder, const struct timing_start *start,
                           struct rank_capture *rank, struct profile *own) {
    const struct thread_record *thread = recorder->threads;
    uint64_t completed = SHARED_VALUE(thread->completed);
    struct operation call = thread->ring[completed % RING_SIZE];
    nanos entered = SHARED_VALUE(thread->entered), now = clock_now();
    bool is_older = completed == start->completed && start->time && !thread_has_failed(thread);
    entered = is_older ? MAX(entered, start->time) : entered;
    if (!thread->frame || thread->completed != completed || entered <= 0 ||
        entered > now - own->interval)
        return 0;
    struct measure loss =
        name_call(MEASURE_LOSS, call_key(call.call, call.site), now - entered, rank);
    loss.loss = call.kind == OPERATION_SEND         ? LOSS_LATE_RECEIVER
                : call.kind == OPERATION_COLLECTIVE ? LOSS_LAST_RANK
                                                    : LOSS_LATE_SENDER;
    if (call.kind != OPERATION_LOCAL && call.kind != OPERATION_TARGET &&
        !(loss.name && text_starts(loss.name, "MPI_File")))
        *ARRAY_ADD(own->measures) = loss;
    return now - entered;
}

struct timed_calls call_totals_add(struct rank_capture *rank, const struct timing_start *start,
                                   struct profile *own) {
    static struct timing_start nothing;
    const struct timing *timing = shm_timing(rank->target.shm);
    const struct recorder_shm *recorder = shm_recorder(rank->target.shm);
    if (!timing)
        return (struct timed_calls){0};
    start = start ? start : &nothing;
    const struct timing *before = &start->timing;
    add_timing(timing, before, rank, own);
    struct timed_calls timed = {.is_of_one_thread = recorder && recorder->threads_used == 1,
                                .time = (nanos)((timing->spun - before->spun) % AMOUNT_BUDGET),
                                .off_cpu =
                                    (nanos)((timing->off_cpu - before->off_cpu) % AMOUNT_BUDGET)};
    timed.time += recorder ? add_open_call(recorder, start, rank, own) : 0;
    ARRAY_EACH (measure, own->measures) {
        timed.time += measure->kind == MEASURE_CALL ? (nanos)measure->weight.sum : 0;
        timed.waits.waited += measure->kind == MEASURE_LOSS ? (nanos)measure->weight.sum : 0;
    }
    add_peers(timing, before, &rank->target, &timed.waits);
    return timed;
}
