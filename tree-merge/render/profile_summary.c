#include "tree-merge/render/profile_summary.h"

#include <inttypes.h>

#include "common/duration.h"
#include "tree-merge/analysis/profile/lateness.h"
#include "tree-merge/analysis/profile/losses.h"
#include "tree-merge/analysis/wording.h"

enum { MOST_DETAIL = 4 };

struct summary_tables {
    const struct report *report;
    const struct profile *profile;
    uint32_t ranks;
    double samples;
    bool whole;
    size_t detail; // on the screen: from 0 to MOST_DETAIL
    struct buffer *out;
};

static const char *or_unknown(const char *text) {
    return text ? text : "?";
}

static double percent_of(const struct summary_tables *tables, const struct measure *measure) {
    return 100 * (double)measure->weight.sum / tables->samples;
}

static bool is_shown(const struct summary_tables *tables, const struct measure *measure,
                     size_t position, size_t room) {
    return tables->whole ? percent_of(tables, measure) >= 0.1
                         : position < room && percent_of(tables, measure) >= 1;
}

static void write_row(const struct summary_tables *tables, const struct measure *measure,
                      const char *label) {
    buffer_format(tables->out, "%5.1f%%  %5.1f%%  %7u  %s\n", percent_of(tables, measure),
                  100 * weight_imbalance(&measure->weight, tables->ranks), measure->weight.max_rank,
                  label);
}

static void write_losses(const struct summary_tables *tables) {
    AUTO(losses_release) struct losses losses;
    losses_init(&losses, tables->report);
    size_t count = 0;
    while (count < (tables->whole ? LOSS_COUNT : 3 + tables->detail / 3) &&
           losses.parts[count].share >= (tables->whole ? 0.001 : 0.01))
        count++;
    for (const struct loss_part *part = losses.parts; part < losses.parts + count; part++) {
        buffer_format(tables->out, "%5.1f%%  lost to %s", 100 * part->share,
                      loss_phrase(&losses, part->loss));
        if (part->site && part->at_site >= 0.001)
            buffer_format(tables->out, "; %.1f%% in %s", 100 * part->at_site,
                          loss_site_phrase(part->site).text);
        buffer_add(tables->out, "\n");
    }
    buffer_add(tables->out, count && tables->whole ? "\n" : "");
}

static void write_heading(const struct summary_tables *tables) {
    uint64_t looks = tables->profile->looks;
    struct short_string basis = looks ? short_format("each was read %" PRIu64 " times", looks)
                                      : short_format("%.0f samples", tables->samples);
    buffer_format(tables->out,
                  " Share   Imbal  Slowest  (share of all ranks' total time; %s in %s)\n",
                  basis.text, duration_format(tables->profile->duration).text);
}

static void write_functions(const struct summary_tables *tables) {
    static const char *const titles[AREA_COUNT] = {"User code", "MPI", "Other"};
    measure_list areas = profile_ranking(tables->profile, MEASURE_AREA);
    measure_list functions = profile_ranking(tables->profile, MEASURE_FUNCTION);
    write_heading(tables);
    ARRAY_EACH (area, areas) {
        write_row(tables, *area, titles[(*area)->area]);
        ARRAY_EACH (function, functions)
            if ((*function)->area == (*area)->area &&
                is_shown(tables, *function, function - functions.items, 2 + tables->detail))
                write_row(tables, *function,
                          short_format("  %s", or_unknown((*function)->name)).text);
    }
    free(areas.items);
    free(functions.items);
}

static void write_lines(const struct summary_tables *tables) {
    measure_list lines = profile_ranking(tables->profile, MEASURE_LINE);
    size_t written = 0;
    ARRAY_EACH (line, lines) {
        const struct measure *measure = *line;
        // Without debug information a place is a function, which the table above has.
        bool adds_nothing = measure->area == AREA_USER && measure->name == measure->place;
        if (adds_nothing || !is_shown(tables, measure, written, MIN(tables->detail, 3)))
            continue;
        buffer_add(tables->out, written++ ? "" : "                         By line\n");
        write_row(
            tables, measure,
            short_format("  %s  %s", or_unknown(measure->place), or_unknown(measure->name)).text);
    }
    free(lines.items);
}

// Their shares are of the lead threads' time too, so three more threads can take 300%.
static void write_threads(const struct summary_tables *tables) {
    measure_list functions = profile_ranking(tables->profile, MEASURE_THREAD);
    for (size_t i = 0;
         i < functions.count && is_shown(tables, functions.items[i], i, 1 + tables->detail / 2);
         i++) {
        buffer_add(tables->out,
                   i ? "" : "                         Other threads, on top of that\n");
        write_row(tables, functions.items[i],
                  short_format("  %s", or_unknown(functions.items[i]->name)).text);
    }
    free(functions.items);
}

static struct short_string seconds(double nanoseconds) {
    return short_format("%.*f", nanoseconds < 1e10 ? 3 : 1, nanoseconds / 1e9);
}

static void write_details(const struct summary_tables *tables, const struct measure *call) {
    struct lateness lateness = lateness_of(tables->profile, call);
    if (call->bytes) {
        buffer_add(tables->out, "           sizes:");
        for (int i = 0; i < SIZE_CLASSES; i++)
            if (call->sizes[i])
                buffer_format(tables->out, "  %" PRIu64 " %s %s", call->sizes[i],
                              !i                     ? "of"
                              : i + 1 < SIZE_CLASSES ? "up to"
                                                     : "over",
                              size_phrase(i ? 1ULL << 4 * MIN(i, SIZE_CLASSES - 2) : 0).text);
        buffer_add(tables->out, "\n");
    }
    if (lateness.instances)
        buffer_format(
            tables->out,
            "           %.0f%% of it waits for the last rank; rank %u was last in %.0f%%\n",
            100 * lateness.waiting, lateness.rank, 100 * lateness.how_often);
}

static void write_calls(const struct summary_tables *tables) {
    measure_list calls = profile_ranking(tables->profile, MEASURE_CALL);
    if (!tables->whole)
        calls.count = MIN(calls.count, MAX(tables->detail, 2) - 2);
    if (calls.count)
        buffer_format(tables->out, "%s%20s %23s\n%9s %10s %7s %7s %7s  MPI call\n",
                      tables->whole ? "\n" : "", "Total of all ranks", "Seconds per rank", "Calls",
                      "Bytes", "Min", "Mean", "Max");
    for (size_t i = 0; i < calls.count; i++) {
        const struct measure *call = calls.items[i];
        buffer_format(tables->out, "%9" PRIu64 " %10s %7s %7s %7s  %s  %s\n", call->count,
                      call->bytes ? size_phrase(call->bytes).text : "-",
                      seconds((double)call->weight.min).text,
                      seconds((double)call->weight.sum / tables->ranks).text,
                      seconds((double)call->weight.max).text, or_unknown(call->name),
                      call->place ? call->place : "");
        if (tables->whole)
            write_details(tables, call);
    }
    free(calls.items);
    struct lateness lateness = lateness_of(tables->profile, NULL);
    if (lateness.instances && tables->whole)
        buffer_format(tables->out,
                      "Of all time in collectives, %.0f%% is waiting for the last rank, most often "
                      "rank %u (%.0f%% of calls).\n",
                      100 * lateness.waiting, lateness.rank, 100 * lateness.how_often);
}

static void write_series(const struct summary_tables *tables, enum measure_kind kind,
                         const char *title) {
    buffer_add(tables->out, title);
    ARRAY_EACH (measure, tables->profile->measures)
        if (measure->kind == kind)
            buffer_format(tables->out, " %" PRIu64, measure->weight.max >> 10);
    buffer_add(tables->out, "\n");
}

static void write_memory(const struct summary_tables *tables) {
    const rankset *growing = tables->report->flags[RANK_GROWING];
    const struct process *peak = report_peak_process(tables->report);
    if (!peak || !peak->hwm || !(tables->whole || tables->detail || growing))
        return;
    buffer_format(tables->out, "Memory peaked at %s on rank %u.", size_phrase(peak->hwm << 10).text,
                  peak->rank);
    if (growing)
        buffer_format(tables->out, " %s %s growing.", ranks_subject(growing).text,
                      agree(growing, "keeps", "keep"));
    buffer_add(tables->out, "\n");
    if (tables->whole) {
        buffer_add(tables->out, "Memory per rank, at evenly spaced times:\n");
        write_series(tables, MEASURE_RESIDENT, "Largest VmRSS over the run, in MiB: ");
        write_series(tables, MEASURE_VIRTUAL, "Largest VmSize over the run, in MiB:");
    }
}

static void write_tables(const struct report *report, bool whole, size_t detail,
                         struct buffer *out) {
    struct summary_tables tables = {report,
                                    &report->profile,
                                    MAX(rankset_count(report->flags[RANK_PROFILED]), 1),
                                    (double)profile_samples(&report->profile),
                                    whole,
                                    detail,
                                    out};
    if (tables.samples > 0) {
        write_losses(&tables);
        write_functions(&tables);
        write_threads(&tables);
        write_lines(&tables);
        if (whole)
            buffer_add(out, "Imbal is 0% if all ranks spend the same time there, and 100% if one "
                            "rank spends all of it.\nSlowest is the rank that spends the most.\n");
    }
    write_calls(&tables);
    write_memory(&tables);
}

void profile_summary_write(const struct report *report, struct buffer *out) {
    write_tables(report, true, MOST_DETAIL, out);
}

void profile_summary_write_brief(const struct report *report, size_t room, struct buffer *out) {
    for (size_t detail = MOST_DETAIL;; detail--) {
        AUTO(buffer_release) struct buffer text = {0};
        size_t lines = 0;
        write_tables(report, false, detail, &text);
        for (size_t i = 0; i < text.size; i++)
            lines += text.data[i] == '\n';
        if (lines <= room || !detail) {
            buffer_append(out, text.data, text.size);
            return;
        }
    }
}
