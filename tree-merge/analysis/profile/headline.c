#include "tree-merge/analysis/profile/headline.h"

#include "common/duration.h"
#include "tree-merge/analysis/profile/losses.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/model/intern.h"

// A smaller loss is not called a cause.
#define NOTABLE 0.05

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

static const struct measure *heaviest_line(const struct profile *profile,
                                           const struct measure *function, const rankset *ranks) {
    const struct measure *found = function;
    ARRAY_EACH (line, profile->measures)
        if (line->kind == MEASURE_LINE && line->name == function->name &&
            rankset_has(ranks, line->weight.max_rank) &&
            (found == function || line->weight.max > found->weight.max))
            found = line;
    return found;
}

// In samples: how much more than the mean the busiest rank has there.
static double excess(const struct measure *measure, uint32_t ranks) {
    return (double)measure->weight.max - (double)measure->weight.sum / ranks;
}

// By three standard deviations of a count of looks.
static bool is_beyond_chance(const struct measure *measure, uint32_t ranks, double per_look) {
    double mean = (double)measure->weight.sum / ranks, surplus = excess(measure, ranks);
    return surplus * surplus > 9 * mean * per_look * (ranks - 1) / ranks;
}

static int order_by_excess(const void *left, const void *right, void *ranks) {
    const struct measure *a = *(const struct measure *const *)left,
                         *b = *(const struct measure *const *)right;
    double first = excess(a, *(uint32_t *)ranks), second = excess(b, *(uint32_t *)ranks);
    return first != second ? ORDER(second, first) : ORDER(a, b);
}

// The functions in which the culprits spend more than the others.
static void add_code(const struct report *report, const struct losses *losses, struct buffer *out) {
    enum { NAMED = 3 };
    const struct profile *profile = &report->profile;
    uint32_t ranks = rankset_count(report->flags[RANK_PROFILED]);
    double run = (double)profile_samples(profile) / ranks,
           least = 0.05 * losses->culprits.share * run;
    double per_look = profile->looks ? MAX(run / (double)profile->looks, 1) : 1;
    measure_list found = {0};
    ARRAY_EACH (function, profile->measures)
        if (function->kind == MEASURE_FUNCTION && function->area != AREA_MPI && function->name &&
            rankset_has(losses->culprits.ranks, function->weight.max_rank) &&
            excess(function, ranks) > least && is_beyond_chance(function, ranks, per_look))
            *ARRAY_ADD(found) = function;
    if (found.count)
        qsort_r(found.items, found.count, sizeof(const struct measure *), order_by_excess, &ranks);
    for (size_t i = 0; i < MIN(found.count, NAMED); i++)
        buffer_format(
            out, "%s%s",
            !i                     ? " The difference is in "
            : i + 1 == found.count ? " and "
                                   : ", ",
            loss_site_phrase(heaviest_line(profile, found.items[i], losses->culprits.ranks)).text);
    if (found.count > NAMED)
        buffer_format(out, " and %zu more function%s", found.count - NAMED,
                      found.count - NAMED > 1 ? "s" : "");
    buffer_add(out, found.count ? "." : "");
    free(found.items);
}

static void add_culprits(struct report *report, const struct losses *losses, struct buffer *out) {
    const struct culprits *culprits = &losses->culprits;
    const rankset *ranks = culprits->ranks;
    if (!ranks) {
        buffer_add(out, culprits->may_be_chance ? ""
                                                : " No rank's work explains it: ranks may be late "
                                                  "in turn, stuck, or on a slow network.");
        return;
    }
    buffer_format(out, " Waiting for %s costs %.0f%%", ranks_phrase(ranks).text,
                  100 * culprits->share);
    if (culprits->through)
        buffer_format(out, ", partly through %s", ranks_phrase(culprits->through).text);
    if (culprits->have_more_work)
        buffer_format(out, ": %s for %s, and the others for %s.",
                      agree(ranks, "it works", "they work"),
                      duration_format((nanos)MIN(culprits->work, 1e18)).text,
                      duration_format((nanos)MIN(culprits->others_work, 1e18)).text);
    else
        buffer_add(
            out,
            ": the ranks have about equal work, so they work in turn, or the network is slow.");
    if (rankset_count(ranks) < rankset_count(report->flags[RANK_PROFILED]))
        report->suspects = rankset_share(ranks);
    add_code(report, losses, out);
}

static void add_site(const struct loss_part *part, struct buffer *out) {
    if (part->site)
        buffer_format(out, ", %s in %s", part->at_site > part->share / 2 ? "mostly" : "partly",
                      loss_site_phrase(part->site).text);
    buffer_add(out, ".");
}

static void add_crowding(const struct report *report, struct buffer *out) {
    const struct measure *worst = NULL;
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind == MEASURE_CROWDING && measure->name &&
            (!worst || measure->weight.max > worst->weight.max))
            worst = measure;
    const struct host *host = worst ? report_host_of(report, worst->weight.max_rank) : NULL;
    if (worst)
        buffer_format(out, " Rank %u%s%s waits the most: %s.", worst->weight.max_rank,
                      host ? " on " : "", host ? host->name : "", worst->name);
}

static const struct loss_part *largest_wait(const struct losses *losses) {
    const struct loss_part *part = losses->parts;
    while (part->loss > LOSS_LAST_RANK)
        part++;
    return part;
}

// Ranks that others wait for are one cause, whichever calls those wait in.
static void add_largest(struct report *report, const struct losses *losses, struct buffer *out) {
    const struct loss_part *part = losses->parts;
    if (losses->culprits.share > part->share)
        part = largest_wait(losses);
    bool is_wait = part->loss <= LOSS_LAST_RANK;
    if (is_wait && losses->culprits.have_more_work)
        buffer_format(out, " The largest loss is imbalance: %.0f%% goes to %s", 100 * part->share,
                      loss_phrase(losses, part->loss));
    else if (part->loss == LOSS_MPI)
        buffer_format(out, " The largest loss is communication, with %.0f%%", 100 * part->share);
    else
        buffer_format(out, " The largest loss is %s, with %.0f%%", loss_phrase(losses, part->loss),
                      100 * part->share);
    add_site(part, out);
    if (part->loss == LOSS_CPU)
        add_crowding(report, out);
    if (is_wait || (losses->culprits.have_more_work && losses->culprits.share >= 2 * NOTABLE))
        add_culprits(report, losses, out);
}

static void add_busiest(const struct profile *profile, struct buffer *out) {
    measure_list functions = profile_ranking(profile, MEASURE_FUNCTION);
    ARRAY_EACH (function, functions)
        if ((*function)->area != AREA_MPI) {
            buffer_format(out, " The most time, %.0f%%, goes to %s.",
                          100 * (double)(*function)->weight.sum / (double)profile_samples(profile),
                          (*function)->name ? (*function)->name : "unknown code");
            break;
        }
    free(functions.items);
}

static bool has_mpi(const struct profile *profile) {
    ARRAY_EACH (measure, profile->measures)
        if (measure->kind == MEASURE_AREA && measure->area == AREA_MPI)
            return true;
    return false;
}

void profile_judge(struct report *report) {
    AUTO(losses_release) struct losses losses;
    AUTO(buffer_release) struct buffer text = {0};
    losses_init(&losses, report);
    complete_minima(report);
    if (!profile_samples(&report->profile)) {
        report->verdict =
            intern(report_was_sampled(report) ? "The run was too short for any sample."
                                              : "No rank was sampled.");
        return;
    }
    bool is_notable = MAX(losses.parts[0].share, losses.culprits.share) >= NOTABLE;
    buffer_format(&text, "%.0f%% of the time is lost%s.", 100 * losses.whole,
                  is_notable ? "" : ", and no one cause takes 5%");
    if (is_notable)
        add_largest(report, &losses, &text);
    else
        add_busiest(&report->profile, &text);
    if (losses.culprits.may_be_chance)
        buffer_add(&text, " The ranks seem to differ in their work, but it takes a longer profile "
                          "to tell that from chance.");
    if (report->size > 1 && !losses.is_timed && !has_mpi(&report->profile))
        buffer_add(
            &text,
            " Waiting for other ranks outside MPI, as in NCCL or gloo, counts as work here.");
    report->verdict = intern(text.data);
}
