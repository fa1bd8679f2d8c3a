// The figures of a profile for the selected node and rank.
#include <inttypes.h>

#include "tree-merge/model/call_site.h"
#include "viewer/panes/details.h"

static void put_extreme(const struct report *report, const char *label, uint64_t samples,
                        uint32_t rank, struct draw_context *canvas) {
    struct short_string time = profile_time_phrase(&report->profile, (double)samples);
    if (rank < RANK_LIMIT)
        time = short_format("%s on rank %u", time.text, rank);
    details_put_field(canvas, label, STYLE_PLAIN, time.text);
}

static void put_spread(const struct browser *browser, struct draw_context *canvas) {
    const struct node_samples *node_samples = &browser->display->node_samples;
    const struct node_weight *own = &node_samples->of[browser->selected];
    const struct weight *weight = &own->weight;
    struct short_string imbalance = node_samples_imbalance(node_samples, browser->selected);
    details_put_field(canvas, node_samples->ranks > 1 ? "Mean" : "Time", STYLE_PLAIN,
                      short_format("%s%s%s%s%s", node_samples->is_estimated ? "~" : "",
                                   profile_time_phrase(&browser->report->profile,
                                                       (double)weight->sum / node_samples->ranks)
                                       .text,
                                   node_samples->ranks > 1 ? " per rank" : "",
                                   *imbalance.text ? ", imbalance " : "", imbalance.text)
                          .text);
    if (node_samples->is_estimated) {
        details_put_field(canvas, "", STYLE_FAINT, "estimated from sums that include other ranks");
    } else if (!own->is_exact) {
        details_put_field(
            canvas, "Most", STYLE_PLAIN,
            short_format("%s or less on any rank",
                         profile_time_phrase(&browser->report->profile, (double)weight->max).text)
                .text);
    } else if (node_samples->ranks > 1) {
        put_extreme(browser->report, "Most", weight->max, weight->max_rank, canvas);
        if (!browser->options.only)
            put_extreme(browser->report, "Least", weight->min, weight->min_rank, canvas);
    }
}

// The recorder's totals for the selected MPI call, from the line that the selected rank made it on.
static void put_calls(const struct browser *browser, struct draw_context *canvas) {
    struct call_site where = call_site_innermost(&browser->report->tree, browser->anchor);
    if (!where.in_mpi || !where.user_frame)
        return;
    struct short_string name = frame_name(where.call);
    struct short_string place =
        where.user_frame->line ? frame_place(where.user_frame) : frame_name(where.user_frame);
    ARRAY_EACH (call, browser->report->profile.measures)
        if (call->kind == MEASURE_CALL && text_order(call->name, name.text) == 0 &&
            text_order(call->place, place.text) == 0)
            details_put_field(canvas, "Calls", STYLE_PLAIN,
                              short_format("%" PRIu64 " with %s, in total for all ranks, from %s",
                                           call->count, size_phrase(call->bytes).text, place.text)
                                  .text);
}

void details_put_share(const struct browser *browser, struct draw_context *canvas) {
    const struct node_samples *node_samples = &browser->display->node_samples;
    if (!node_samples->of)
        return;
    const struct node_weight *own = &node_samples->of[browser->selected];
    struct short_string text = short_format(
        "%s, %s%" PRIu64 " sample%s in total",
        node_samples_percent(node_samples, own->weight.sum).text,
        node_samples->is_estimated ? "~" : "", own->weight.sum, own->weight.sum == 1 ? "" : "s");
    details_put_field(canvas, "Share", STYLE_STRONG, text.text);
    if (!browser->shows_callers && own->self != own->weight.sum)
        details_put_field(canvas, "Self", STYLE_PLAIN,
                          node_samples_percent(node_samples, own->self).text);
    put_spread(browser, canvas);
    put_calls(browser, canvas);
}

void details_put_areas(const struct report *report, uint32_t rank, struct draw_context *canvas) {
    const struct process *process = report_process(report, rank);
    double all = 0;
    for (enum area area = 0; process && area < AREA_COUNT; area++)
        all += (double)process->samples[area];
    if (process && all > 0)
        details_put_field(canvas, "Spent", STYLE_PLAIN,
                          short_format("%.0f%% user, %.0f%% MPI, %.0f%% other on rank %u",
                                       100 * (double)process->samples[AREA_USER] / all,
                                       100 * (double)process->samples[AREA_MPI] / all,
                                       100 * (double)process->samples[AREA_OTHER] / all, rank)
                              .text);
}
