#include "gather/profile/rank_profile.h"

#include <string.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/shared_read.h"
#include "signal-handler/shm/recorder_shm.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/tree_view.h"

_Static_assert((int)TOTAL_CLASSES == SIZE_CLASSES, "reports use the recorder's classes");

void rank_profile_count(struct rank_profile *profile, node_id end, uint64_t samples) {
    profile->last = end;
    for (size_t cursor = 0, at; profile->stacks.count &&
                                hash_index_next(&profile->by_end, hash_mix(0, end), &cursor, &at);)
        if (profile->stacks.items[at].end == end) {
            profile->stacks.items[at].samples += samples;
            return;
        }
    hash_index_add(&profile->by_end, hash_mix(0, end), profile->stacks.count);
    *ARRAY_ADD(profile->stacks) = (struct stack_count){end, samples};
}

uint64_t rank_profile_read_memory(struct rank_profile *profile, const struct target *target) {
    char status[4096];
    file_peek(proc_path(target->pid, "status").text, status, sizeof status);
    struct memory_reading reading = {proc_status_field(status, "VmRSS", 10),
                                     proc_status_field(status, "VmSize", 10)};
    profile->peak = MAX(profile->peak, proc_status_field(status, "VmHWM", 10));
    if (!reading.rss || profile->memory_reads++ % (1ULL << profile->thinning))
        return reading.size << 10;
    if (profile->reading_count == COUNT_OF(profile->readings)) {
        profile->reading_count /= 2;
        profile->thinning++;
        for (uint32_t i = 0; i < profile->reading_count; i++)
            profile->readings[i] = profile->readings[2 * i];
    }
    profile->readings[profile->reading_count++] = reading;
    return reading.size << 10;
}

static struct memory_reading reading_at(const struct rank_profile *profile, uint32_t point) {
    return profile->readings[(profile->reading_count - 1) * point / MEMORY_POINTS];
}

// Programs allocate as they start, so the first quarter does not count. Each of the others must
// add something, and all together a twentieth and at least 4 MiB.
static bool keeps_growing(const struct rank_profile *profile) {
    enum { QUARTER = MEMORY_POINTS / 4 };
    uint64_t first = reading_at(profile, QUARTER).rss,
             last = reading_at(profile, MEMORY_POINTS).rss;
    for (uint32_t point = QUARTER; point < MEMORY_POINTS; point += QUARTER)
        if (last < first || reading_at(profile, point + QUARTER).rss <=
                                reading_at(profile, point).rss + (last - first) / 10)
            return false;
    return last - first >= MAX(first / 20, 4 << 10);
}

static void add_memory(const struct rank_profile *profile, struct process *process,
                       struct report *report) {
    if (!profile->reading_count)
        return;
    for (uint32_t point = 1; point <= MEMORY_POINTS; point++) {
        struct memory_reading reading = reading_at(profile, point);
        *ARRAY_ADD(report->profile.measures) =
            (struct measure){.kind = MEASURE_RESIDENT,
                             .number = point,
                             .weight = weight_of(reading.rss, process->rank)};
        *ARRAY_ADD(report->profile.measures) =
            (struct measure){.kind = MEASURE_VIRTUAL,
                             .number = point,
                             .weight = weight_of(reading.size, process->rank)};
        process->rss = reading.rss;
        process->size = reading.size;
    }
    if (keeps_growing(profile))
        rankset_add(&report->flags[RANK_GROWING], process->rank);
}

static void measure_stack(const struct tree *tree, node_id end, struct weight weight,
                          struct process *process, struct profile *own) {
    struct measure line = measure_of_stack(tree, end);
    line.weight = weight;
    process->samples[line.area] += weight.sum;
    *ARRAY_ADD(own->measures) =
        (struct measure){.kind = MEASURE_AREA, .area = line.area, .weight = weight};
    *ARRAY_ADD(own->measures) = (struct measure){
        .kind = MEASURE_FUNCTION, .area = line.area, .name = line.name, .weight = weight};
    if (line.place)
        *ARRAY_ADD(own->measures) = line;
}

static void add_stacks(const struct rank_profile *profile, const node_id *moved,
                       struct process *process, struct report *report, struct profile *own) {
    struct tree *tree = &report->tree;
    AUTO_FREE uint64_t *samples = NEW(uint64_t, tree->nodes.count);
    ARRAY_EACH (stack, profile->stacks) {
        samples[moved[stack->end]] += stack->samples;
        rankset_add(&tree_node(tree, moved[stack->end])->ends[ROLE_LEAD], process->rank);
        measure_stack(tree, moved[stack->end], weight_of(stack->samples, process->rank), process,
                      own);
    }
    for (node_id id = tree->nodes.count; id-- > 0;) {
        struct weight weight = weight_of(samples[id], process->rank);
        if (samples[id])
            weight_merge(&tree_node(tree, id)->weight, &weight);
        if (id != ROOT)
            samples[tree_node(tree, id)->parent] += samples[id];
    }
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
    if (is_plausible(&measure, budget))
        *ARRAY_ADD(own->measures) = measure;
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

void rank_profile_start_now(struct rank_profile *profile, const struct target *target) {
    const struct timing *timing = shm_timing(target->shm);
    if (timing)
        profile->timing_before = memory_copy(timing, sizeof *timing);
}

void rank_profile_report(const struct rank_profile *profile, struct rank_capture *rank,
                         const node_id *moved, struct report *report) {
    const struct target *target = &rank->target;
    struct process process = {.rank = target->rank,
                              .pid = target->pid,
                              .start = target->start,
                              .cpu_percent = -1,
                              .hwm = profile->peak};
    static struct timing nothing;
    struct profile own = {0};
    add_stacks(profile, moved, &process, report, &own);
    const struct timing *timing = shm_timing(target->shm);
    if (timing)
        add_timing(timing, profile->timing_before ? profile->timing_before : &nothing, rank, &own);
    profile_tidy(&own, true);
    profile_append(&report->profile, &own);
    free(own.measures.items);
    add_memory(profile, &process, report);
    rankset_add(&report->flags[RANK_PROFILED], target->rank);
    *ARRAY_ADD(report->processes) = process;
}

void rank_profile_release(struct rank_profile *profile) {
    free(profile->timing_before);
    free(profile->stacks.items);
    hash_index_release(&profile->by_end);
}
