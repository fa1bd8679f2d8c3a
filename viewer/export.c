#include "viewer/export.h"

#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/analysis/wording.h"
#include "tree-merge/dot/dot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/folded.h"
#include "tree-merge/render/html.h"
#include "tree-merge/render/print_view.h"
#include "tree-merge/render/profile_diff.h"
#include "tree-merge/render/summary.h"
#include "tree-merge/render/text_tree.h"
#include "viewer/list/list_write.h"
#include "viewer/page/trace_page.h"
#include "viewer/trace/trace_load.h"

// The summary's tables are of all ranks and have no frames to shape, so a tree follows them.
static void write_profile(const struct report *report, struct view_options options,
                          struct buffer *out) {
    AUTO(print_view_release) struct print_view printed;
    print_view_init(&printed, report, options);
    summary_write(report, SUMMARY_WHOLE, out);
    if (!printed.node_samples.of)
        return;
    if (options.only)
        buffer_format(out, "The tables above are of all ranks, and this tree is of %s.\n",
                      ranks_phrase(options.only).text);
    print_view_write_samples(&printed, out);
}

// Without options this is report.txt.
static void write_text(const struct report *report, struct view_options options,
                       struct buffer *out) {
    if (!options.by_function && !options.internals && !options.only &&
        options.threads == THREADS_BUSY) {
        summary_write(report, SUMMARY_WHOLE, out);
        return;
    }
    if (report_is_profile(report)) {
        write_profile(report, options, out);
        return;
    }
    buffer_format(out, "ATP: %s\n\n", summary_heading(report).text);
    size_t before = out->size;
    verdict_explain(report, out);
    buffer_add(out, out->size > before ? "\n" : "");
    text_tree_write(report, options, 0, out);
    buffer_add(out, "\n");
    summary_write_caveats(report, out);
}

static void write_json(const struct report *report, struct view_options options,
                       struct buffer *out) {
    report_write_json(report, out);
}

static void write_dot(const struct report *report, struct view_options options,
                      struct buffer *out) {
    report_write_dot(report, options.by_function, out);
}

const struct export_format *export_find(const char *name, struct error *error) {
    static const struct export_format formats[] = {{"text", write_text, false, list_write_text},
                                                   {"json", write_json, true, list_write_json},
                                                   {"dot", write_dot, true, NULL},
                                                   {"folded", report_write_folded, false, NULL},
                                                   {"html", report_write_html, false, NULL}};
    AUTO(buffer_release) struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
        buffer_format(&names, "%s%s", i ? ", " : "", formats[i].name);
    }
    error_set(error, "there is no format '%.60s'; there are %s", name, names.data);
    return NULL;
}

bool export_is_estimated(const struct report_source *input, struct view_options options) {
    if (!options.only || input->diff)
        return false;
    AUTO(self_samples_release) struct self_samples self_samples;
    bool estimated = false;
    self_samples_init(&self_samples, input->report);
    for (node_id id = 0; self_samples.of && !estimated && id < input->report->tree.nodes.count;
         id++)
        self_samples_count(&self_samples, id, options.only, &estimated);
    return estimated;
}

static bool print(const struct buffer *text, struct error *error) {
    return file_write_all(STDOUT_FILENO, text->data, text->size) ||
           error_system(error, "cannot write the output");
}

bool export_print(const struct export_format *format, const struct report_source *input,
                  struct view_options options, struct error *error) {
    AUTO(buffer_release) struct buffer out = {0};
    AUTO_FREE char *anchor = format->write == report_write_html ? trace_locate(input) : NULL;
    if (!anchor && (input->trace_from || input->trace_to))
        return error_set(error, "--time needs a report with a trace; atp-run --trace records one");
    if (input->diff)
        diff_write(input->diff, &out);
    else if (anchor)
        trace_page_write(input, anchor, options, &out);
    else
        format->write(input->report, options, &out);
    return print(&out, error);
}

bool export_is_profile_diff(const struct report *before, const struct report *after) {
    return report_is_profile(before) || report_is_profile(after);
}

bool export_print_profile_diff(const struct report *before, const struct report *after,
                               struct error *error) {
    AUTO(buffer_release) struct buffer out = {0};
    const struct report *first = report_is_profile(before) ? before : before->profile_so_far;
    const struct report *second = report_is_profile(after) ? after : after->profile_so_far;
    if (!first || !second)
        return error_set(error,
                         "--diff cannot compare a profile with the %s report, which has none",
                         first ? "second" : "first");
    profile_diff_write(first, second, &out);
    return print(&out, error);
}

bool export_print_list(const struct export_format *format, const struct run_list *list,
                       struct error *error) {
    AUTO(buffer_release) struct buffer out = {0};
    format->write_list(list, &out);
    return print(&out, error);
}
