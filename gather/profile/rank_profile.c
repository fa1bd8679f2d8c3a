#include "gather/profile/rank_profile.h"

#include "common/files.h"
#include "common/proc.h"

static struct stack_count *find_stack(struct rank_profile *profile, struct sighting sighting) {
    uint64_t hash = hash_mix(sighting.is_lead, sighting.end);
    for (size_t cursor = 0, at;
         profile->stacks.count && hash_index_next(&profile->by_end, hash, &cursor, &at);)
        if (profile->stacks.items[at].end == sighting.end &&
            profile->stacks.items[at].is_lead == sighting.is_lead)
            return &profile->stacks.items[at];
    hash_index_add(&profile->by_end, hash, profile->stacks.count);
    struct stack_count *stack = ARRAY_ADD(profile->stacks);
    *stack = (struct stack_count){sighting.end, sighting.is_lead};
    return stack;
}

void rank_profile_count(struct rank_profile *profile, struct sighting sighting, uint64_t samples) {
    struct stack_count *stack = find_stack(profile, sighting);
    stack->samples += samples;
    stack->serial += sighting.is_in_region ? 0 : samples;
    stack->idle += sighting.is_in_region ? sighting.idle * (double)samples : 0;
    if (sighting.is_lead)
        profile->last = sighting;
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

// Time in MPI is lost as a whole, whatever the other threads do. Threads that have no CPU of their
// own lose nothing by idling.
static void add_idle_threads(const struct rank_profile *profile, const struct stack_count *stack,
                             struct measure line, struct profile *own) {
    double team = profile->team, useful = MAX(MIN(team, profile->cpus), 1), lost = 1 - 1 / useful;
    double idle[] = {(double)stack->serial * lost, stack->idle * lost / (1 - 1 / team)};
    for (size_t i = 0; line.area != AREA_MPI && i < COUNT_OF(idle); i++)
        if (idle[i] > 0)
            *ARRAY_ADD(own->measures) =
                (struct measure){.kind = MEASURE_LOSS,
                                 .loss = i ? LOSS_IDLE_THREADS : LOSS_SERIAL,
                                 .name = line.area == AREA_USER ? line.name : NULL,
                                 .place = line.place,
                                 .weight = weight_of((uint64_t)(idle[i] * (double)own->interval),
                                                     line.weight.max_rank)};
}

static void measure_stack(struct measure line, struct process *process, struct profile *own) {
    process->samples[line.area] += line.weight.sum;
    *ARRAY_ADD(own->measures) =
        (struct measure){.kind = MEASURE_AREA, .area = line.area, .weight = line.weight};
    *ARRAY_ADD(own->measures) = (struct measure){
        .kind = MEASURE_FUNCTION, .area = line.area, .name = line.name, .weight = line.weight};
    if (line.place)
        *ARRAY_ADD(own->measures) = line;
}

static void add_other_threads(const struct rank_profile *profile, const struct tree *others,
                              uint32_t rank, struct profile *own) {
    ARRAY_EACH (stack, profile->stacks) {
        if (stack->is_lead)
            continue;
        struct measure line = measure_of_stack(others, stack->end);
        *ARRAY_ADD(own->measures) = (struct measure){.kind = MEASURE_THREAD,
                                                     .area = line.area,
                                                     .name = line.name,
                                                     .weight = weight_of(stack->samples, rank)};
    }
}

static void add_stacks(const struct rank_profile *profile, const node_id *moved,
                       struct process *process, struct report *report, struct profile *own) {
    struct tree *tree = &report->tree;
    AUTO_FREE uint64_t *samples = NEW(uint64_t, tree->nodes.count);
    ARRAY_EACH (stack, profile->stacks) {
        if (!stack->is_lead)
            continue;
        samples[moved[stack->end]] += stack->samples;
        rankset_add(&tree_node(tree, moved[stack->end])->ends[ROLE_LEAD], process->rank);
        struct measure line = measure_of_stack(tree, moved[stack->end]);
        line.weight = weight_of(stack->samples, process->rank);
        measure_stack(line, process, own);
        if (profile->team > 1)
            add_idle_threads(profile, stack, line, own);
    }
    for (node_id id = tree->nodes.count; id-- > 0;) {
        struct weight weight = weight_of(samples[id], process->rank);
        if (samples[id])
            weight_merge(&tree_node(tree, id)->weight, &weight);
        if (id != ROOT)
            samples[tree_node(tree, id)->parent] += samples[id];
    }
}

void rank_profile_start_now(struct rank_profile *profile, const struct target *target) {
    profile->timing_before = timing_start_now(target);
}

struct time_split rank_profile_report(const struct rank_profile *profile, struct rank_capture *rank,
                                      const node_id *moved, const struct tree *others,
                                      struct report *report) {
    const struct target *target = &rank->target;
    struct process process = {.rank = target->rank,
                              .pid = target->pid,
                              .start = target->start,
                              .cpu_percent = -1,
                              .hwm = profile->peak};
    struct profile own = {.interval = report->profile.interval, .looks = report->profile.looks};
    struct timed_calls timed = call_totals_add(rank, profile->timing_before, &own);
    add_stacks(profile, moved, &process, report, &own);
    add_other_threads(profile, others, target->rank, &own);
    struct time_split split = time_split_rank(&profile->cpu, &timed, &process, &own);
    profile_tidy(&own, true);
    profile_append(&report->profile, &own);
    free(own.measures.items);
    add_memory(profile, &process, report);
    rankset_add(&report->flags[RANK_PROFILED], target->rank);
    *ARRAY_ADD(report->processes) = process;
    return split;
}

void rank_profile_release(struct rank_profile *profile) {
    free(profile->timing_before);
    free(profile->stacks.items);
    hash_index_release(&profile->by_end);
}
