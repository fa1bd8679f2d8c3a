// The two texts that fill the screen: help, and the whole verdict.
#include <string.h>

#include "tree-merge/render/run_summary.h"
#include "viewer/panes/viewer_state.h"

static struct short_string help_title(const struct viewer *viewer) {
    return short_format("Keys");
}

static void draw_help(const struct viewer *viewer, struct draw_context *canvas) {
    for (const struct key_binding *binding = viewer->bindings; binding->help; binding++) {
        if (!binding->keys) {
            canvas->row += binding != viewer->bindings;
            draw_format(canvas, STYLE_STRONG, " %s", binding->help);
            draw_next_row(canvas);
            continue;
        }
        draw_format(canvas, STYLE_PLACE, "   %-14s", binding->keys);
        draw_wrap(canvas, STYLE_PLAIN, binding->help);
    }
    draw_next_row(canvas);
    canvas->column = 1;
    draw_wrap(canvas, STYLE_PLAIN,
              viewer->shows_timeline
                  ? "A click moves the cursor, and the wheel zooms. Hold Shift to select text."
                  : "A click selects a row, and a second click folds it. The wheel scrolls. Hold "
                    "Shift to select text.");
}

const struct pane help_pane = {.title = help_title, .draw_text = draw_help};

static struct short_string verdict_title(const struct viewer *viewer) {
    return short_format("Verdict");
}

void pane_put_verdict(const char *verdict, const char *end, struct draw_context *canvas) {
    for (const char *rest = verdict; *rest && (!end || rest < end); rest += *rest == '\n') {
        AUTO_FREE char *line = memory_copy(rest, strcspn(rest, "\n"));
        size_t indent = strspn(line, " ");
        enum style style = rest == verdict ? STYLE_STRONG : STYLE_PLAIN;
        canvas->column = 1 + (int)indent;
        draw_wrap(canvas, indent ? STYLE_PLACE : style, line + indent);
        rest += strlen(line);
    }
}

static void put_paragraph(const char *text, struct draw_context *canvas) {
    canvas->row += text != NULL;
    for (const char *rest = text; rest && *rest; rest += *rest == '\n') {
        AUTO_FREE char *line = memory_copy(rest, strcspn(rest, "\n"));
        size_t indent = strspn(line, " ");
        canvas->column = 1 + (int)indent;
        draw_wrap(canvas, STYLE_PLAIN, line + indent);
        rest += strlen(line);
    }
}

static void draw_verdict(const struct viewer *viewer, struct draw_context *canvas) {
    pane_put_verdict(viewer->verdict, NULL, canvas);
    AUTO(buffer_release) struct buffer run = {0};
    run_summary_write(viewer->input->report, &run);
    put_paragraph(viewer->tables, canvas);
    put_paragraph(run.data, canvas);
}

const struct pane verdict_pane = {.title = verdict_title, .draw_text = draw_verdict};
