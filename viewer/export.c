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
#include "tree-merge/render/summary.h"
#include "tree-merge/render/text_tree.h"

// The summary's tables are of all ranks and have no frames to shape, so a tree follows them.
static void write_profile(const struct report *report, struct view_options options,
                          struct buffer *out) {
    AUTO(figure_release) struct figure figure;
    figure_init(&figure, report, options);
    summary_write(report, SUMMARY_WHOLE, out);
    if (!figure.shares.of)
        return;
    if (options.only)
        buffer_format(out, "The tables above are of all ranks, and this tree is of %s.\n",
                      ranks_phrase(options.only).text);
    figure_write_shares(&figure, out);
}

// Without options this is report.txt.
static void write_text(const struct report *report, struct view_options options,
                       struct buffer *out) {
    if (!options.by_function && !options.internals && !options.only &&
        options.threads == THREADS_BUSY) {
        summary_write(report, SUMMARY_WHOLE, out);
        return;
    }
    if (report->trigger == TRIGGER_PROFILE) {
        write_profile(report, options, out);
        return;
    }
    buffer_format(out, "ATP: %s\n\n", summary_heading(report).text);
    size_t before = out->size;
    verdict_explain(report, out);
    buffer_add(out, out->size > before ? "\n" : "");
    outline_write(report, options, 0, out);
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
    static const struct export_format formats[] = {{"text", write_text, false},
                                                   {"json", write_json, true},
                                                   {"dot", write_dot, true},
                                                   {"folded", report_write_folded, false},
                                                   {"html", report_write_html, false}};
    AUTO(buffer_release) struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcmp(name, formats[i].name) == 0)
            return &formats[i];
        buffer_format(&names, "%s%s", i ? ", " : "", formats[i].name);
    }
    error_set(error, "there is no format '%.60s'; there are %s", name, names.data);
    return NULL;
}

bool export_is_estimated(const struct subject *subject, struct view_options options) {
    if (!options.only || subject->diff)
        return false;
    AUTO(ledger_release) struct ledger ledger;
    bool estimated = false;
    ledger_init(&ledger, subject->report);
    for (node_id id = 0; ledger.of && !estimated && id < subject->report->tree.nodes.count; id++)
        ledger_samples(&ledger, id, options.only, &estimated);
    return estimated;
}

bool export_print(const struct export_format *format, const struct subject *subject,
                  struct view_options options, struct error *error) {
    AUTO(buffer_release) struct buffer out = {0};
    if (subject->diff)
        diff_write(subject->diff, &out);
    else
        format->write(subject->report, options, &out);
    return file_write_all(STDOUT_FILENO, out.data, out.size) ||
           error_system(error, "cannot write the output");
}
