#include "tree-merge/render/profile_diff.h"

#include "tree-merge/analysis/profile/losses.h"
#include "tree-merge/model/intern.h"

enum { BEFORE, AFTER, SIDES };
// A smaller change, as a share of the longer run, is left out.
#define LEAST_CHANGE 0.005

struct change {
    const char *label;     // interned
    double seconds[SIDES]; // of the mean rank
};
typedef ARRAY(struct change) change_list;

static double seconds_per_sample(const struct report *report) {
    return (double)report->profile.interval / SECOND /
           MAX(rankset_count(report->flags[RANK_PROFILED]), 1);
}

static double run_seconds(const struct report *report) {
    return (double)profile_samples(&report->profile) * seconds_per_sample(report);
}

static void add_change(change_list *changes, int side, const char *label, double seconds) {
    struct change *change = ARRAY_ADD(*changes);
    change->label = intern(label);
    change->seconds[side] = seconds;
}

static void add_measures(change_list *changes, int side, const struct report *report,
                         enum measure_kind kind) {
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind == kind)
            add_change(changes, side,
                       measure->name || measure->place ? loss_site_phrase(measure).text
                                                       : "unknown code",
                       (double)measure->weight.sum * seconds_per_sample(report));
}

static void add_functions(change_list *changes, int side, const struct report *report) {
    add_measures(changes, side, report, MEASURE_FUNCTION);
}

static void add_lines(change_list *changes, int side, const struct report *report) {
    add_measures(changes, side, report, MEASURE_LINE);
}

static void add_threads(change_list *changes, int side, const struct report *report) {
    add_measures(changes, side, report, MEASURE_THREAD);
}

static void add_losses(change_list *changes, int side, const struct report *report) {
    AUTO(losses_release) struct losses losses;
    losses_init(&losses, report);
    for (const struct loss_part *part = losses.parts; part < losses.parts + LOSS_COUNT; part++)
        add_change(changes, side, loss_phrase(&losses, part->loss),
                   part->share * run_seconds(report));
}

static double growth(const struct change *change) {
    return change->seconds[AFTER] - change->seconds[BEFORE];
}

static int order_by_label(const void *a, const void *b) {
    return text_order(((const struct change *)a)->label, ((const struct change *)b)->label);
}

static int order_by_size(const void *a, const void *b) {
    double first = __builtin_fabs(growth(a)), second = __builtin_fabs(growth(b));
    return first != second ? ORDER(second, first) : order_by_label(a, b);
}

static void join_sides(change_list *changes) {
    size_t kept = 0;
    ARRAY_SORT(*changes, order_by_label);
    ARRAY_EACH (change, *changes)
        if (!kept || changes->items[kept - 1].label != change->label)
            changes->items[kept++] = *change;
        else
            for (int side = 0; side < SIDES; side++)
                changes->items[kept - 1].seconds[side] += change->seconds[side];
    changes->count = kept;
    ARRAY_SORT(*changes, order_by_size);
}

static const struct table {
    const char *title;
    void (*add)(change_list *changes, int side, const struct report *report);
} tables[] = {{"By function", add_functions},
              {"By line", add_lines},
              {"In other threads", add_threads},
              {"Lost to", add_losses}};

static void write_table(const struct table *table, const struct report *const reports[SIDES],
                        struct buffer *out) {
    change_list changes = {0};
    double runs[SIDES];
    for (int side = 0; side < SIDES; side++) {
        table->add(&changes, side, reports[side]);
        runs[side] = MAX(run_seconds(reports[side]), 1e-9);
    }
    join_sides(&changes);
    ARRAY_EACH (change, changes) {
        if (__builtin_fabs(growth(change)) < LEAST_CHANGE * MAX(runs[BEFORE], runs[AFTER]))
            break;
        if (change == changes.items)
            buffer_format(out, "\n%9s %16s %16s  %s\n", "Change", "Before", "After", table->title);
        buffer_format(out, "%+9.2f", growth(change));
        for (int side = 0; side < SIDES; side++)
            buffer_format(out, " %9.2f %5.1f%%", change->seconds[side],
                          100 * change->seconds[side] / runs[side]);
        buffer_format(out, "  %s\n", change->label);
    }
    free(changes.items);
}

static void write_run(const char *title, const struct report *report, struct buffer *out) {
    buffer_format(out, "%-7s %.2f s on %u rank%s, job %s (%s)\n", title, run_seconds(report),
                  report->size, report->size == 1 ? "" : "s", report->job_id ? report->job_id : "?",
                  report->command ? report->command : "?");
}

void profile_diff_write(const struct report *before, const struct report *after,
                        struct buffer *out) {
    write_run("Before:", before, out);
    write_run("After:", after, out);
    buffer_add(out, "Times are the seconds of the mean rank, and their share of its run.\n");
    size_t heading_end = out->size;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        write_table(&tables[i], (const struct report *[]){before, after}, out);
    if (out->size == heading_end)
        buffer_format(out, "Nothing differs by %.1f%% of the run.\n", 100 * LEAST_CHANGE);
}
