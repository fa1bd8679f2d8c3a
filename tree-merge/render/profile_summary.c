#include "tree-merge/render/profile_summary.h"

#include <inttypes.h>

#include "common/duration.h"
#include "tree-merge/analysis/imbalance.h"
#include "tree-merge/analysis/wording.h"

struct page {
    const struct report *report;
    const struct profile *profile;
    uint32_t ranks;
    double samples;
    bool whole;
    struct buffer *out;
};

static const char *or_unknown(const char *text) {
    return text ? text : "?";
}

static double share_of(const struct page *page, const struct measure *measure) {
    return 100 * (double)measure->weight.sum / page->samples;
}

static bool is_shown(const struct page *page, const struct measure *measure, size_t position,
                     size_t room) {
    return page->whole ? share_of(page, measure) >= 0.1
                       : position < room && share_of(page, measure) >= 1;
}

static void write_row(const struct page *page, const struct measure *measure, const char *label) {
    buffer_format(page->out, "%5.1f%%  %5.1f%%  %7u  %s\n", share_of(page, measure),
                  100 * weight_imbalance(&measure->weight, page->ranks), measure->weight.max_rank,
                  label);
}

static void write_functions(const struct page *page) {
    static const char *const titles[AREA_COUNT] = {"User code", "MPI", "Other"};
    measure_list areas = profile_ranking(page->profile, MEASURE_AREA);
    measure_list functions = profile_ranking(page->profile, MEASURE_FUNCTION);
    uint64_t looks = page->profile->looks;
    buffer_format(page->out, " Share   Imbal  Slowest  (%.0f %s in %s)\n",
                  looks ? (double)looks : page->samples, looks ? "looks at each rank" : "samples",
                  duration_format(page->profile->duration).text);
    ARRAY_EACH (area, areas) {
        write_row(page, *area, titles[(*area)->area]);
        ARRAY_EACH (function, functions)
            if ((*function)->area == (*area)->area &&
                is_shown(page, *function, function - functions.items, 6))
                write_row(page, *function,
                          short_format("  %s", or_unknown((*function)->name)).text);
    }
    free(areas.items);
    free(functions.items);
}

static void write_lines(const struct page *page) {
    measure_list lines = profile_ranking(page->profile, MEASURE_LINE);
    size_t written = 0;
    ARRAY_EACH (line, lines) {
        const struct measure *measure = *line;
        // Without debug information a place is a function, which the table above has.
        bool adds_nothing = measure->area == AREA_USER && measure->name == measure->place;
        if (adds_nothing || !is_shown(page, measure, written, 3))
            continue;
        buffer_add(page->out, written++ ? "" : "                         By line\n");
        write_row(
            page, measure,
            short_format("  %s  %s", or_unknown(measure->place), or_unknown(measure->name)).text);
    }
    free(lines.items);
}

static struct short_string seconds(double nanoseconds) {
    return short_format("%.*f", nanoseconds < 1e10 ? 3 : 1, nanoseconds / 1e9);
}

static void write_details(const struct page *page, const struct measure *call) {
    struct lateness lateness = imbalance_lateness(page->profile, call);
    if (call->bytes) {
        buffer_add(page->out, "           sizes:");
        for (int i = 0; i < SIZE_CLASSES; i++)
            if (call->sizes[i])
                buffer_format(page->out, "  %" PRIu64 " %s %s", call->sizes[i],
                              !i                     ? "of"
                              : i + 1 < SIZE_CLASSES ? "up to"
                                                     : "over",
                              size_phrase(i ? 1ULL << 4 * MIN(i, SIZE_CLASSES - 2) : 0).text);
        buffer_add(page->out, "\n");
    }
    if (lateness.instances)
        buffer_format(
            page->out,
            "           %.0f%% of it waits for the last rank; rank %u was last in %.0f%%\n",
            100 * lateness.waiting, lateness.rank, 100 * lateness.how_often);
}

static void write_calls(const struct page *page) {
    measure_list calls = profile_ranking(page->profile, MEASURE_CALL);
    if (calls.count)
        buffer_format(page->out, "%s%9s %10s %7s %7s %7s  MPI call\n", page->whole ? "\n" : "",
                      "Calls", "Bytes", "Min s", "Mean s", "Max s");
    for (size_t i = 0; i < (page->whole ? calls.count : MIN(calls.count, 2)); i++) {
        const struct measure *call = calls.items[i];
        buffer_format(page->out, "%9" PRIu64 " %10s %7s %7s %7s  %s  %s\n", call->count,
                      call->bytes ? size_phrase(call->bytes).text : "-",
                      seconds((double)call->weight.min).text,
                      seconds((double)call->weight.sum / page->ranks).text,
                      seconds((double)call->weight.max).text, or_unknown(call->name),
                      call->place ? call->place : "");
        if (page->whole)
            write_details(page, call);
    }
    free(calls.items);
    struct lateness lateness = imbalance_lateness(page->profile, NULL);
    if (lateness.instances)
        buffer_format(page->out,
                      "In collectives %.0f%% of the time is waiting for the last rank, most often "
                      "rank %u (%.0f%% of calls).\n",
                      100 * lateness.waiting, lateness.rank, 100 * lateness.how_often);
}

static void write_series(const struct page *page, enum measure_kind kind, const char *title) {
    buffer_add(page->out, title);
    ARRAY_EACH (measure, page->profile->measures)
        if (measure->kind == kind)
            buffer_format(page->out, " %" PRIu64, measure->weight.max >> 10);
    buffer_add(page->out, "\n");
}

static void write_memory(const struct page *page) {
    const rankset *growing = page->report->flags[RANK_GROWING];
    const struct process *peak = report_peak_process(page->report);
    if (!peak || !peak->hwm)
        return;
    buffer_format(page->out, "Memory peaked at %s on rank %u.", size_phrase(peak->hwm << 10).text,
                  peak->rank);
    if (growing)
        buffer_format(page->out, " %s %s growing.", ranks_subject(growing).text,
                      agree(growing, "keeps", "keep"));
    buffer_add(page->out, "\n");
    if (page->whole) {
        write_series(page, MEASURE_RESIDENT, "Largest VmRSS over the run, in MiB: ");
        write_series(page, MEASURE_VIRTUAL, "Largest VmSize over the run, in MiB:");
    }
}

void profile_summary_write(const struct report *report, bool whole, struct buffer *out) {
    struct page page = {report,
                        &report->profile,
                        MAX(rankset_count(report->flags[RANK_PROFILED]), 1),
                        (double)profile_samples(&report->profile),
                        whole,
                        out};
    if (page.samples > 0) {
        write_functions(&page);
        write_lines(&page);
    }
    write_calls(&page);
    write_memory(&page);
}
