#include "viewer/page/trace_page.h"

#include "tree-merge/render/html.h"
#include "tree-merge/render/html_escape.h"
#include "viewer/page/embedded.h"
#include "viewer/page/excerpt.h"
#include "viewer/trace/trace_load.h"
#include "viewer/trace/trace_wording.h"

static const char controls[] =
    "<p class=\"controls\">"
    "<button id=\"zoom-in\">Zoom in</button> <button id=\"zoom-out\">Zoom out</button> "
    "<button id=\"ranks-in\">Fewer ranks</button> <button id=\"ranks-out\">More ranks</button> "
    "<button id=\"whole-trace\">All</button> <output id=\"extent\"></output></p>\n"
    "<noscript><p>The timeline needs JavaScript.</p></noscript>\n"
    "<canvas id=\"chart\" tabindex=\"0\" role=\"img\" aria-label=\"Ranks against time\"></canvas>\n"
    "<div id=\"tip\" hidden></div>\n";

static const char instructions[] =
    "Click for a call's source. Drag to move. With Ctrl, the wheel zooms in time, and with Shift "
    "among the ranks. The keys are + - 0, the arrows, and n and N for the next and previous call.";

static void write_problem(const char *problem, struct buffer *out) {
    AUTO_FREE char *safe = text_escape(problem, "");
    error_print(0, "%s", problem);
    html_element(out, "p", "problem", safe);
}

static void write_extremes(const struct excerpt *excerpt, struct buffer *out) {
    struct extremes found =
        trace_find_extremes(excerpt->trace, excerpt->lanes, excerpt->from, excerpt->to);
    if (found.least.share < found.most.share)
        buffer_format(out,
                      " Rank %u is least in MPI (%.0f%% of the time), and rank %u most (%.0f%%).",
                      excerpt->lanes.items[found.least.lane]->rank, 100 * found.least.share,
                      excerpt->lanes.items[found.most.lane]->rank, 100 * found.most.share);
}

static void write_timeline(const struct excerpt *excerpt, struct buffer *out) {
    AUTO(buffer_release) struct buffer remark = {0};
    buffer_add(out, "<script type=\"application/json\" id=\"trace\">");
    timeline_data_write(excerpt, out, &remark);
    buffer_add(out, "</script>\n");
    write_extremes(excerpt, &remark);
    html_element(out, "p", "remark", remark.data);
    buffer_add(out, controls);
    buffer_add(out, "<p class=\"legend\">");
    for (enum region_kind kind = 0; kind < REGION_KIND_COUNT; kind++)
        buffer_format(out, "<span><b></b> %s</span> ", region_kind_name(kind));
    buffer_add(out, "<span><b></b> outside MPI</span></p>\n");
    html_element(out, "p", "aside", instructions);
    buffer_add(out, "<div id=\"selection\" aria-live=\"polite\" hidden><pre id=\"call\"></pre>"
                    "<pre id=\"source\"></pre></div>\n<script>\n" TIMELINE_SCRIPT "</script>\n");
}

// Returns whether there is a script.
static bool write_sections(const struct report_source *input, const char *anchor,
                           const rankset *only, struct buffer *out) {
    struct error error;
    AUTO(trace_destroy) struct trace *trace = trace_load(anchor, &error);
    buffer_add(out, "<style>\n" TIMELINE_STYLE "</style>\n"
                    "<details id=\"timeline\" open><summary><h2>Timeline</h2></summary>\n");
    if (trace && input->trace_from >= trace->length) {
        error_set(&error, "--time starts after the trace's end, which is at %s",
                  span_phrase(trace->length).text);
        trace_destroy(&trace);
    }
    if (!trace || trace->damage)
        write_problem(trace ? trace->damage : error.text, out);
    if (!trace) {
        buffer_add(out, "</details>\n");
        return false;
    }
    struct excerpt excerpt = {trace, trace_choose_lanes(trace, only), input->trace_from,
                              MIN(input->trace_to ?: trace->length, trace->length)};
    write_timeline(&excerpt, out);
    buffer_add(out, "</details>\n");
    traffic_write(&excerpt, out);
    free(excerpt.lanes.items);
    return true;
}

void trace_page_write(const struct report_source *input, const char *anchor,
                      struct view_options options, struct buffer *out) {
    AUTO(buffer_release) struct buffer sections = {0};
    bool has_script = write_sections(input, anchor, options.only, &sections);
    report_write_html_with(input->report, options, (struct html_insert){sections.data, has_script},
                           out);
}
