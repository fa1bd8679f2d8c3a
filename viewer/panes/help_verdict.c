// The two texts that fill the screen: help, and the whole verdict.
#include <string.h>

#include "viewer/ui/keys.h"
#include "viewer/ui/viewer.h"

static struct phrase help_title(const struct viewer *viewer) {
    return phrase_format("Keys");
}

static void draw_help(const struct viewer *viewer, struct pen *pen) {
    for (const struct binding *binding = key_table; binding->help; binding++) {
        if (!binding->keys) {
            pen->row += binding != key_table;
            pen_format(pen, STYLE_STRONG, " %s", binding->help);
            pen_next_row(pen);
            continue;
        }
        pen_format(pen, STYLE_PLACE, "   %-14s", binding->keys);
        pen_wrap(pen, STYLE_PLAIN, binding->help);
    }
    pen_next_row(pen);
    pen->column = 1;
    pen_wrap(pen, STYLE_PLAIN,
             "A click selects a row, and a second click folds it. The wheel scrolls. Hold Shift to "
             "select text.");
}

const struct pane help_pane = {.title = help_title, .draw_text = draw_help};

static struct phrase verdict_title(const struct viewer *viewer) {
    return phrase_format("Verdict");
}

void pane_put_verdict(const char *verdict, const char *end, struct pen *pen) {
    for (const char *rest = verdict; *rest && (!end || rest < end); rest += *rest == '\n') {
        AUTO_FREE char *line = memory_copy(rest, strcspn(rest, "\n"));
        size_t indent = strspn(line, " ");
        enum style style = rest == verdict ? STYLE_STRONG : STYLE_PLAIN;
        pen->column = 1 + (int)indent;
        pen_wrap(pen, indent ? STYLE_PLACE : style, line + indent);
        rest += strlen(line);
    }
}

static void draw_verdict(const struct viewer *viewer, struct pen *pen) {
    pane_put_verdict(viewer->verdict, NULL, pen);
    pen->row += viewer->tables != NULL;
    for (const char *rest = viewer->tables; rest && *rest; rest += *rest == '\n') {
        AUTO_FREE char *line = memory_copy(rest, strcspn(rest, "\n"));
        size_t indent = strspn(line, " ");
        pen->column = 1 + (int)indent;
        pen_wrap(pen, STYLE_PLAIN, line + indent);
        rest += strlen(line);
    }
}

const struct pane verdict_pane = {.title = verdict_title, .draw_text = draw_verdict};
