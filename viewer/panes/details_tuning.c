// The counters of the selected function and rank, and the compiler's note on the selected loop.
#include "tree-merge/render/tuning/counter_figures.h"
#include "tree-merge/render/tuning/loop_summary.h"
#include "viewer/panes/details.h"

const struct hot_loop *details_loop_at(const struct report *report, node_id id) {
    const struct frame *frame = &tree_node(&report->tree, id)->frame, *physical = frame;
    if (!report->loops.list.count)
        return NULL;
    for (; id != ROOT && physical->inlined; physical = &tree_node(&report->tree, id)->frame)
        id = tree_node(&report->tree, id)->parent;
    return hot_loops_at(&report->loops, frame->file, frame->line, measure_name(physical));
}

static void put_figures(const struct counters *counters, struct counter_scope scope,
                        const char *label, const char *whose, struct draw_context *canvas) {
    AUTO(buffer_release) struct buffer text = {0};
    counter_figures_write(counters, scope, &text);
    if (text.size)
        buffer_format(&text, " %s", whose);
    details_put_field(canvas, label, STYLE_PLAIN, text.data);
}

void details_put_tuning(const struct browser *browser, struct draw_context *canvas) {
    const struct report *report = browser->report;
    const struct frame *frame = &tree_node(&report->tree, browser->anchor)->frame;
    const struct hot_loop *loop = details_loop_at(report, browser->anchor);
    if (loop)
        details_put_field(canvas, "Loop", STYLE_PLAIN,
                          short_format("line %u, %s", loop->line, loop_note(loop)).text);
    if (!report->counters.events.count)
        return;
    put_figures(&report->counters,
                (struct counter_scope){SCOPE_FUNCTION, .function = measure_name(frame)}, "Events",
                "in this function itself, mean of all ranks", canvas);
    put_figures(&report->counters, (struct counter_scope){SCOPE_RANK, browser->rank}, "Counted",
                short_format("in all of rank %u", browser->rank).text, canvas);
}
