#include "tree-merge/analysis/profile/losses.h"

#include <string.h>

// In nanoseconds of all ranks together.
struct totals {
    double whole, work, crowded, most_work, most_crowded; // the last two are of one rank
    double lost[LOSS_COUNT];
    double refuted; // what the recorder took for waiting, and is not
    const struct measure *sites[LOSS_COUNT];
    const struct measure *longest_call; // of the functions, for want of a line
    double at_sites[LOSS_COUNT];
};

static void offer_site(struct totals *totals, enum loss loss, const struct measure *site,
                       double time) {
    if (time > totals->at_sites[loss]) {
        totals->sites[loss] = site;
        totals->at_sites[loss] = time;
    }
}

// Only so many of the heaviest sites are looked at more closely.
enum { EXAMINED = 32 };

static bool is_at(const struct measure *measure, const struct measure *site) {
    return measure->name == site->name && measure->place == site->place;
}

static double waiting_at(const struct profile *profile, const struct measure *site) {
    double waiting = 0;
    ARRAY_EACH (measure, profile->measures)
        waiting +=
            measure->kind == MEASURE_LOSS && is_at(measure, site) ? (double)measure->weight.sum : 0;
    return waiting;
}

// In a collective that all leave together, the time of the last to come shows what the data needs.
static double most_waiting_at(const struct profile *profile, const struct measure *site) {
    double time = 0, calls = 0, least = 0, instances = 0;
    ARRAY_EACH (measure, profile->measures) {
        if (measure->kind == MEASURE_CALL && is_at(measure, site)) {
            time = (double)measure->weight.sum;
            calls = (double)measure->count;
        } else if (measure->kind == MEASURE_INSTANCE && is_at(measure, site) &&
                   measure->weight.ranks == measure->count) {
            least += (double)measure->weight.min;
            instances++;
        }
    }
    return instances > 0 && calls > 0 ? MAX(time - calls * least / instances, 0)
                                      : (double)site->weight.sum;
}

static bool is_ordinary_call(const struct measure *measure) {
    return measure->area == AREA_MPI && !measure_starts_mpi(measure) && !measure_ends_mpi(measure);
}

static void add_sites(struct totals *totals, const struct profile *profile) {
    measure_list losses = profile_ranking(profile, MEASURE_LOSS),
                 lines = profile_ranking(profile, MEASURE_LINE);
    for (size_t i = 0; i < losses.count; i++) {
        const struct measure *site = losses.items[i];
        double estimate = (double)site->weight.sum;
        double time = site->loss == LOSS_LAST_RANK && i < EXAMINED
                          ? MIN(most_waiting_at(profile, site), estimate)
                          : estimate;
        totals->lost[site->loss] += time;
        totals->refuted += estimate - time;
        offer_site(totals, site->loss, site, site->name || site->place ? time : 0);
        offer_site(totals, LOSS_MPI, site, estimate - time);
    }
    for (size_t i = 0; i < MIN(lines.count, EXAMINED); i++)
        if (is_ordinary_call(lines.items[i]))
            offer_site(totals, LOSS_MPI, lines.items[i],
                       (double)lines.items[i]->weight.sum * (double)profile->interval -
                           waiting_at(profile, lines.items[i]));
    free(losses.items);
    free(lines.items);
}

// The rank that was in MPI_Finalize for the shortest time came last, and the others waited for it.
static void add_start_or_end(struct totals *totals, const struct measure *function, double interval,
                             uint32_t ranks) {
    double time = (double)function->weight.sum * interval;
    double least = function->weight.ranks < ranks ? 0 : (double)function->weight.min * interval;
    double waiting = measure_ends_mpi(function) ? MAX(time - least * ranks, 0) : 0;
    totals->lost[LOSS_START] += time - waiting;
    totals->lost[LOSS_LAST_RANK] += waiting;
    offer_site(totals, LOSS_LAST_RANK, function, waiting);
}

static void add_measure(struct totals *totals, const struct profile *profile,
                        const struct measure *measure, uint32_t ranks) {
    if (measure->kind == MEASURE_FUNCTION && is_ordinary_call(measure)) {
        if (!totals->longest_call || measure->weight.sum > totals->longest_call->weight.sum)
            totals->longest_call = measure;
    } else if (measure->kind == MEASURE_FUNCTION && measure->area == AREA_MPI) {
        add_start_or_end(totals, measure, (double)profile->interval, ranks);
    } else if (measure->kind == MEASURE_WORK) {
        totals->work = (double)measure->weight.sum;
        totals->most_work = (double)measure->weight.max;
    } else if (measure->kind == MEASURE_CROWDING) {
        totals->crowded += (double)measure->weight.sum;
        totals->most_crowded = MAX(totals->most_crowded, (double)measure->weight.max);
    }
}

// Release 0.1.0 kept only samples.
static void take_sampled_work(struct totals *totals, const struct report *report) {
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind == MEASURE_AREA && measure->area != AREA_MPI)
            totals->work += (double)measure->weight.sum * (double)report->profile.interval;
}

static double total_waiting(const struct totals *totals) {
    return totals->lost[LOSS_LATE_SENDER] + totals->lost[LOSS_LATE_RECEIVER] +
           totals->lost[LOSS_LAST_RANK];
}

// Ranks with less work than another must have waited for it, also in calls that were not timed.
static void add_untimed_waiting(struct totals *totals, double for_more_work) {
    static const char *const calls[] = {[LOSS_LATE_SENDER] =
                                            "MPI_Recv* MPI_Sendrecv* MPI_Wait* MPI_Test* MPI_Probe "
                                            "MPI_Iprobe MPI_Mprobe MPI_Improbe",
                                        [LOSS_LATE_RECEIVER] = "MPI_Send* MPI_Ssend* MPI_Rsend*"};
    const struct measure *site = totals->sites[LOSS_MPI];
    double time = MIN(for_more_work - total_waiting(totals), totals->lost[LOSS_MPI]);
    if (time <= 0 || !site || !site->name)
        return;
    enum loss loss = LOSS_LATE_SENDER;
    while (loss < LOSS_LAST_RANK && !text_among(site->name, calls[loss]))
        loss++;
    totals->lost[loss] += time;
    totals->lost[LOSS_MPI] -= time;
    offer_site(totals, loss, site, MIN(time, totals->at_sites[LOSS_MPI]));
    totals->at_sites[LOSS_MPI] -= MIN(time, totals->at_sites[LOSS_MPI]);
}

static void scale(struct totals *totals, enum loss loss, double factor) {
    totals->lost[loss] *= factor;
    totals->at_sites[loss] *= factor;
}

// A rank that waits for a CPU keeps the others waiting in MPI, and its peer may lose its own CPU at
// other times. But with CPUs enough, the job would still take as long as its busiest rank.
static void move_to_crowding(struct totals *totals, double for_more_work, uint32_t ranks) {
    double at_most = MIN(MIN(totals->crowded, 2 * totals->most_crowded) * ranks,
                         totals->whole - totals->lost[LOSS_START] - totals->most_work * ranks);
    double waiting = total_waiting(totals), other = MAX(waiting - for_more_work, 0);
    double open = other + totals->lost[LOSS_MPI],
           moved = MIN(at_most - totals->lost[LOSS_CPU], open);
    if (moved <= 0)
        return;
    totals->lost[LOSS_CPU] += moved;
    scale(totals, LOSS_MPI, 1 - moved / open);
    for (enum loss loss = 0; loss <= LOSS_LAST_RANK && waiting > 0; loss++)
        scale(totals, loss, 1 - moved / open * other / waiting);
}

static int order_parts(const void *left, const void *right) {
    const struct loss_part *a = left, *b = right;
    return a->share != b->share ? ORDER(b->share, a->share) : ORDER(a->loss, b->loss);
}

void losses_init(struct losses *losses, const struct report *report) {
    const struct profile *profile = &report->profile;
    uint32_t ranks = MAX(rankset_count(report->flags[RANK_PROFILED]), 1);
    struct totals totals = {.whole = (double)profile_samples(profile) * (double)profile->interval};
    *losses = (struct losses){0};
    if (totals.whole <= 0)
        return;
    ARRAY_EACH (measure, profile->measures) {
        add_measure(&totals, profile, measure, ranks);
        losses->is_timed |= measure->kind == MEASURE_CALL;
    }
    add_sites(&totals, profile);
    if (totals.work <= 0)
        take_sampled_work(&totals, report);
    if (!totals.sites[LOSS_MPI] && totals.longest_call)
        offer_site(&totals, LOSS_MPI, totals.longest_call,
                   (double)totals.longest_call->weight.sum * (double)profile->interval);
    totals.lost[LOSS_MPI] = MAX(totals.whole - totals.work - totals.lost[LOSS_CPU] -
                                    totals.lost[LOSS_START] - total_waiting(&totals),
                                0);

    AUTO(delay_graph_release) struct delay_graph graph;
    delay_graph_init(&graph, report);
    double for_more_work = graph.for_more_work * totals.whole;
    add_untimed_waiting(&totals, for_more_work);
    double estimated = total_waiting(&totals) + totals.refuted - for_more_work;
    move_to_crowding(&totals, for_more_work, ranks);
    double kept = estimated > 0 ? MAX(total_waiting(&totals) - for_more_work, 0) / estimated : 0;
    losses->waiting = total_waiting(&totals) / totals.whole;
    losses->culprits = culprits_find(&graph, kept, losses->waiting);
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        losses->parts[loss] =
            (struct loss_part){loss, totals.lost[loss] / totals.whole, totals.sites[loss],
                               MIN(totals.at_sites[loss], totals.lost[loss]) / totals.whole};
        losses->whole += losses->parts[loss].share;
    }
    qsort(losses->parts, LOSS_COUNT, sizeof *losses->parts, order_parts);
}

void losses_release(struct losses *losses) {
    culprits_release(&losses->culprits);
}

const char *loss_phrase(const struct losses *losses, enum loss loss) {
    static const char *const phrases[LOSS_COUNT] = {
        [LOSS_LATE_SENDER] = "waiting for a late sender",
        [LOSS_LATE_RECEIVER] = "waiting for a late receiver",
        [LOSS_LAST_RANK] = "waiting for the last rank of a collective",
        [LOSS_CPU] = "waiting for a CPU",
        [LOSS_SERIAL] = "OpenMP threads that idle during serial code",
        [LOSS_IDLE_THREADS] = "OpenMP threads that idle in parallel regions",
        [LOSS_START] = "starting and ending MPI",
        [LOSS_MPI] = "the rest of MPI"};
    return loss == LOSS_MPI && !losses->is_timed ? "MPI calls, which were not timed"
                                                 : phrases[loss];
}

struct short_string loss_site_phrase(const struct measure *site) {
    if (!site || !site->place || !site->name || site->place == site->name)
        return short_format("%s", !site         ? ""
                                  : site->name  ? site->name
                                  : site->place ? site->place
                                                : "");
    return short_format("%s %s %s", site->name,
                        strchr(site->place, ':') && !strstr(site->place, "::") ? "at" : "from",
                        site->place);
}
