#include "tree-merge/analysis/imbalance.h"

#include "tree-merge/model/intern.h"

static int order_ranks(const void *a, const void *b) {
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct lateness imbalance_lateness(const struct profile *profile, const struct measure *call) {
    ARRAY(uint32_t) last = {0};
    double total = 0, waiting = 0;
    ARRAY_EACH (measure, profile->measures) {
        const struct weight *weight = &measure->weight;
        if (measure->kind != MEASURE_INSTANCE || weight->ranks != measure->count ||
            (call && (call->name != measure->name || call->place != measure->place)))
            continue;
        total += (double)weight->sum;
        waiting += (double)weight->sum - (double)weight->min * weight->ranks;
        *ARRAY_ADD(last) = weight->min_rank;
    }
    ARRAY_SORT(last, order_ranks);
    struct lateness lateness = {.instances = last.count,
                                .waiting = total > 0 ? waiting / total : 0};
    for (size_t i = 0, run = 0, longest = 0; i < last.count; i++) {
        run = i && last.items[i] == last.items[i - 1] ? run + 1 : 1;
        if (run > longest) {
            longest = run;
            lateness.rank = last.items[i];
            lateness.how_often = (double)run / (double)last.count;
        }
    }
    free(last.items);
    return lateness;
}

static void complete_minima(struct report *report) {
    const rankset *profiled = report->flags[RANK_PROFILED];
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, &report->tree, NULL);
    for (node_id id = 0; id < layout.count; id++) {
        struct weight *weight = &tree_node(&report->tree, id)->weight;
        AUTO_RANKSET rankset *lacking = rankset_difference(profiled, layout.of[id].ranks);
        if (lacking) {
            weight->min = 0;
            weight->min_rank = rankset_first(lacking);
        }
    }
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind <= MEASURE_CALL && measure->weight.ranks < rankset_count(profiled)) {
            measure->weight.min = 0;
            measure->weight.min_rank = RANK_LIMIT;
        }
}

// In samples of one rank: what evening out a function would save at best.
static double excess(const struct measure *measure, uint32_t ranks) {
    return measure ? (double)measure->weight.max - (double)measure->weight.sum / ranks : 0;
}

// Among N like ranks, the one that is seen in a function most often lies about sqrt(2 ln N)
// standard deviations above the mean by chance. This asks for a little more.
static bool is_beyond_chance(const struct profile *profile, const struct measure *measure,
                             uint32_t ranks, double run) {
    double share = (double)measure->weight.sum / ranks / run,
           surplus = excess(measure, ranks) / run;
    double variance = share * (1 - share) / (profile->looks ? (double)profile->looks : run);
    return surplus * surplus > variance * (4 + 1.4 * (31 - __builtin_clz(ranks)));
}

struct losses {
    const struct measure *uneven, *busiest, *mpi_line;
    double unevenness;       // the excess of the rank that has the most user code in all
    double in_mpi, starting; // samples of the mean rank; the second are not in the first
};

static struct losses find_losses(const struct profile *profile, uint32_t ranks) {
    struct losses losses = {0};
    ARRAY_EACH (measure, profile->measures) {
        bool own_work = measure->kind == MEASURE_FUNCTION && measure->area != AREA_MPI;
        if (own_work && excess(measure, ranks) > excess(losses.uneven, ranks))
            losses.uneven = measure;
        if (own_work && (!losses.busiest || measure->weight.sum > losses.busiest->weight.sum))
            losses.busiest = measure;
        bool starts = measure->name && text_among(measure->name, "MPI_Init* MPI_INIT*");
        if (measure->kind == MEASURE_FUNCTION && starts)
            losses.starting += (double)measure->weight.sum / ranks;
        if (measure->kind == MEASURE_LINE && measure->area == AREA_MPI && !starts &&
            (!losses.mpi_line || measure->weight.sum > losses.mpi_line->weight.sum))
            losses.mpi_line = measure;
        if (measure->kind == MEASURE_AREA && measure->area == AREA_MPI)
            losses.in_mpi = (double)measure->weight.sum / ranks;
    }
    ARRAY_EACH (measure, profile->measures)
        if (measure->kind == MEASURE_AREA && measure->area == AREA_USER)
            losses.unevenness = excess(measure, ranks);
    losses.in_mpi -= losses.starting;
    return losses;
}

static const char *known(const char *name) {
    return name ? name : "unknown code";
}

void imbalance_judge(struct report *report) {
    const struct profile *profile = &report->profile;
    uint32_t ranks = MAX(rankset_count(report->flags[RANK_PROFILED]), 1);
    double run = (double)profile_samples(profile) / ranks;
    struct losses losses = find_losses(profile, ranks);
    double uneven = excess(losses.uneven, ranks);
    complete_minima(report);
    // Imbalance shows up as time in MPI too, and is named if it explains much of that.
    bool seems_uneven = losses.uneven && uneven >= 0.05 * run &&
                        MAX(uneven, losses.unevenness) >= losses.in_mpi / 3;
    if (seems_uneven && is_beyond_chance(profile, losses.uneven, ranks, run)) {
        const struct weight *weight = &losses.uneven->weight;
        rankset_add(&report->suspects, weight->max_rank);
        report->verdict = intern_format(
            "The largest loss is imbalance: rank %u spends %s in %s against a mean of %s, which "
            "costs up to %.0f%% of the run.",
            weight->max_rank, profile_time_phrase(profile, (double)weight->max).text,
            known(losses.uneven->name),
            profile_time_phrase(profile, (double)weight->sum / ranks).text, 100 * uneven / run);
    } else if (losses.starting > losses.in_mpi && losses.starting >= 0.05 * run) {
        report->verdict =
            intern_format("The largest loss is starting MPI, with %.0f%% of the time.",
                          100 * losses.starting / run);
    } else if (losses.mpi_line && losses.in_mpi >= 0.05 * run) {
        report->verdict = intern_format(
            "The largest loss is communication: %.0f%% of the time is in MPI, and %.0f%% in %s "
            "from %s.",
            100 * losses.in_mpi / run, 100 * (double)losses.mpi_line->weight.sum / ranks / run,
            known(losses.mpi_line->name), known(losses.mpi_line->place));
    } else if (losses.busiest && run > 0) {
        report->verdict = intern_format(
            "Little is lost to MPI%s. The most time, %.0f%%, goes to %s.",
            seems_uneven ? "" : " or imbalance",
            100 * (double)losses.busiest->weight.sum / ranks / run, known(losses.busiest->name));
    } else {
        report->verdict = intern("The run was too short for any sample.");
    }
    if (seems_uneven && !report->suspects)
        report->verdict = intern_format(
            "%s The ranks differ in %s, but it takes a longer profile to tell that from chance.",
            report->verdict, known(losses.uneven->name));
}
