// The arguments and locals of the selected rank: those of one frame in the details, and those of
// all its frames in a pane that fills the screen.
#include "tree-merge/analysis/wording.h"
#include "viewer/panes/details.h"
#include "viewer/panes/viewer_state.h"

static void put_variable(const struct variable *variable, int indent, struct draw_context *canvas) {
    AUTO_FREE char *text = text_format("%s = %s", variable->name, variable->value);
    enum style known = variable->on_line ? STYLE_STRONG : STYLE_PLAIN;
    canvas->column = MAX(canvas->column, indent);
    draw_wrap(canvas, variable_is_known(variable) ? known : STYLE_FAINT, text);
}

void details_put_values(const struct browser *browser, struct draw_context *canvas) {
    const struct rank_values *values = report_values(browser->report, browser->rank);
    int indent = 0;
    for (int on_line = 1; values && on_line >= 0; on_line--)
        ARRAY_EACH (variable, values->variables) {
            if (variable->node != browser->anchor || variable->on_line != on_line)
                continue;
            if (!indent)
                details_put_label(canvas, "Values");
            indent = MAX(indent, canvas->column);
            put_variable(variable, indent, canvas);
        }
}

static struct short_string title(const struct viewer *viewer) {
    return short_format("Values of rank %u", viewer->browser.rank);
}

static void explain_absence(const struct report *report, struct draw_context *canvas) {
    AUTO_RANKSET rankset *others = report_ranks_with_values(report);
    canvas->column = 1;
    if (others)
        draw_wrap(canvas, STYLE_PLAIN,
                  short_format("This report has values only of %s. Press # to go to a rank.",
                               ranks_phrase(others).text)
                      .text);
    else
        draw_wrap(canvas, STYLE_PLAIN,
                  "This report has no values. They are read from code that was built with -g, "
                  "unless ATP_VALUES is 0. A profile has none.");
}

static void draw_text(const struct viewer *viewer, struct draw_context *canvas) {
    enum { INDENT = 3 };
    const struct report *report = viewer->browser.report;
    const struct rank_values *values = report_values(report, viewer->browser.rank);
    if (!values) {
        explain_absence(report, canvas);
        return;
    }
    node_id frame = ROOT;
    ARRAY_EACH (variable, values->variables) {
        if (variable->node != frame) {
            canvas->row += frame != ROOT;
            frame = variable->node;
            canvas->column = 1;
            draw_wrap(canvas, STYLE_PLACE,
                      frame_label(&tree_node(&report->tree, frame)->frame).text);
        }
        put_variable(variable, INDENT, canvas);
    }
}

const struct pane values_pane = {.title = title, .draw_text = draw_text};
