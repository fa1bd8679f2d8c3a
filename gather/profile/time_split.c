#include "gather/profile/time_split.h"

#include "tree-merge/model/intern.h"

static nanos part_of(nanos time, double part, double whole) {
    return whole > 0 ? (nanos)((double)time * MIN(part / whole, 1)) : 0;
}

struct sampled_time {
    nanos whole, in_mpi, starting, ending; // the last two are not in the second
};

static struct sampled_time add_up_samples(const struct profile *own) {
    struct sampled_time found = {0};
    ARRAY_EACH (measure, own->measures) {
        nanos time =
            measure->kind == MEASURE_FUNCTION ? (nanos)measure->weight.sum * own->interval : 0;
        found.whole += time;
        if (measure->area == AREA_MPI)
            *(measure_starts_mpi(measure) ? &found.starting
              : measure_ends_mpi(measure) ? &found.ending
                                          : &found.in_mpi) += time;
    }
    return found;
}

// The recorder's clock is exact, but misses the calls that it does not wrap.
// So it counts unless the samples contradict it, by three standard deviations and more.
static bool is_timing_whole(const struct timed_calls *timed, struct sampled_time sampled,
                            uint64_t looks) {
    double surplus = (double)(sampled.in_mpi - timed->time) / (double)sampled.whole - 0.03;
    return timed->is_of_one_thread &&
           (surplus <= 0 || surplus * surplus < 9 * 0.25 / (double)looks);
}

static void scale_losses(struct profile *own, enum loss first, enum loss last, double part,
                         double whole) {
    ARRAY_EACH (measure, own->measures)
        if (measure->kind == MEASURE_LOSS && measure->loss >= first && measure->loss <= last)
            measure->weight = weight_of(part_of((nanos)measure->weight.sum, part, whole),
                                        measure->weight.max_rank);
}

// Several threads together may have waited for longer than the rank was in MPI.
static struct rank_time fit_waits(const struct timed_calls *timed, nanos in_mpi,
                                  struct profile *own) {
    struct rank_time time = timed->waits;
    double part = (double)in_mpi, whole = (double)MAX(timed->time, time.waited);
    time.waited = part_of(time.waited, part, whole);
    for (size_t i = 0; i < WAITED_PEER_LIMIT; i++)
        time.peers[i].time = part_of(time.peers[i].time, part, whole);
    scale_losses(own, LOSS_LATE_SENDER, LOSS_LAST_RANK, part, whole);
    return time;
}

struct time_split time_split_rank(const struct cpu_use *cpu, const struct timed_calls *timed,
                                  struct process *process, struct profile *own) {
    struct sampled_time sampled = add_up_samples(own);
    struct time_split split = {cpu, process->rank, sampled.whole};
    nanos running = sampled.whole - sampled.starting - sampled.ending;
    bool is_timed = sampled.whole && is_timing_whole(timed, sampled, own->looks);
    nanos in_mpi = MIN(is_timed ? timed->time : sampled.in_mpi, running),
          outside = running - in_mpi;
    nanos delay = MAX(MIN(cpu->delay, running), 0);
    split.delay_in_mpi = is_timed ? MIN(MIN(timed->off_cpu, delay), in_mpi)
                                  : part_of(delay, (double)in_mpi, (double)running);
    split.delay_outside = MIN(delay - split.delay_in_mpi, outside);
    split.burnt = MAX(in_mpi - (is_timed ? timed->off_cpu : split.delay_in_mpi), 0);

    process->time = fit_waits(timed, in_mpi, own);
    process->time.untimed = sampled.ending + MAX(in_mpi - timed->time, 0);
    process->time.is_timed = is_timed;
    process->time.work = outside - split.delay_outside;
    scale_losses(own, LOSS_SERIAL, LOSS_IDLE_THREADS, (double)process->time.work, (double)outside);
    *ARRAY_ADD(own->measures) =
        (struct measure){.kind = MEASURE_WORK, .weight = weight_of(process->time.work, split.rank)};
    *ARRAY_ADD(own->measures) =
        (struct measure){.kind = MEASURE_LOSS,
                         .loss = LOSS_CPU,
                         .weight = weight_of(split.delay_outside, split.rank)};
    return split;
}

// The ranks that may run on some CPU of one rank.
struct crowd {
    cpu_set_t cpus;
    unsigned threads;
    nanos burnt;
};

static struct crowd crowd_around(const struct time_split *ranks, size_t count,
                                 const cpu_set_t *cpus) {
    struct crowd crowd = {0};
    for (const struct time_split *rank = ranks; rank < ranks + count; rank++) {
        cpu_set_t common;
        CPU_AND(&common, &rank->cpu->cpus, cpus);
        if (!CPU_COUNT(&common))
            continue;
        CPU_OR(&crowd.cpus, &crowd.cpus, &rank->cpu->cpus);
        crowd.threads += rank->cpu->threads;
        crowd.burnt += rank->burnt;
    }
    return crowd;
}

static const char *explain(const struct crowd *crowd, const struct crowd *host,
                           const cpu_set_t *usable) {
    unsigned cpus = CPU_COUNT(&crowd->cpus), all = CPU_COUNT(usable);
    if (crowd->threads <= cpus)
        return intern("other processes seem to use its CPUs, or a quota limits them");
    if (cpus < all && (host->threads <= all || CPU_COUNT(&host->cpus) < (int)all))
        return intern_format("%u busy threads are bound to %u of the host's %u CPUs",
                             crowd->threads, cpus, all);
    return intern_format("%u busy threads share %u CPU%s", crowd->threads, cpus,
                         cpus == 1 ? "" : "s");
}

// A rank that waits for a CPU in MPI is held back only if it could go on. That is likely where the
// CPUs are busy with work, and not where they mostly poll for messages.
void time_split_add_crowding(const struct time_split *ranks, size_t count, const cpu_set_t *usable,
                             struct profile *profile) {
    struct crowd host = crowd_around(ranks, count, usable);
    for (const struct time_split *rank = ranks; rank < ranks + count; rank++) {
        struct crowd crowd = crowd_around(ranks, count, &rank->cpu->cpus);
        double capacity = (double)rank->whole * CPU_COUNT(&crowd.cpus);
        nanos held =
            rank->delay_outside +
            part_of(rank->delay_in_mpi, MAX(capacity - 2 * (double)crowd.burnt, 0), capacity);
        if (held && capacity > 0)
            *ARRAY_ADD(profile->measures) = (struct measure){.kind = MEASURE_CROWDING,
                                                             .name = explain(&crowd, &host, usable),
                                                             .weight = weight_of(held, rank->rank)};
    }
}
