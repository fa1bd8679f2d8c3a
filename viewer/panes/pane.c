#include "viewer/panes/pane.h"

#include <string.h>

#include "tree-merge/render/text_tree.h"
#include "viewer/ui/viewer.h"

const struct pane *const panes[PANE_COUNT] = {
    [PANE_TREE] = &tree_pane,      [PANE_STACKS] = &stacks_pane,   [PANE_MOVES] = &moves_pane,
    [PANE_SOURCE] = &source_pane,  [PANE_DETAILS] = &details_pane, [PANE_HELP] = &help_pane,
    [PANE_VERDICT] = &verdict_pane};

static size_t step_within(size_t row, long step, size_t last) {
    return step < 0 ? row - MIN(row, (size_t)-step) : MIN(row + step, last);
}

static size_t last_first_row(const struct port *port) {
    return port->rows - MIN(port->rows, (size_t)port->box.height);
}

void pane_move(struct viewer *viewer, enum pane_id id, long rows) {
    const struct pane *pane = panes[id];
    struct port *port = &viewer->ports[id];
    if (pane->draw_text) {
        port->first_row = step_within(port->first_row, rows, last_first_row(port));
    } else if (pane->count(viewer)) {
        port->chosen = step_within(pane->cursor(viewer), rows, pane->count(viewer) - 1);
        pane->choose(viewer, port->chosen);
    }
}

static struct pen pen_for(const struct port *port) {
    return (struct pen){
        .box = port->box, .first_row = port->first_row, .first_column = port->first_column};
}

// A row that was clicked stays under the pointer, for a second click.
static void scroll_to_cursor(struct port *port, size_t cursor) {
    port->clicked = port->clicked == cursor + 1 ? port->clicked : 0;
    size_t height = port->box.height, margin = port->clicked ? 0 : MIN(2, (height - 1) / 2);
    port->first_row = MIN(port->first_row, cursor - MIN(cursor, margin));
    if (cursor + margin >= port->first_row + height)
        port->first_row = cursor + margin + 1 - height;
    port->first_row = MIN(port->first_row, last_first_row(port));
}

static void draw_list(struct viewer *viewer, enum pane_id id) {
    struct port *port = &viewer->ports[id];
    size_t cursor = panes[id]->cursor(viewer);
    port->rows = panes[id]->count(viewer);
    scroll_to_cursor(port, cursor);
    struct pen pen = pen_for(port);
    if (!port->rows)
        pen_put(&pen, STYLE_FAINT,
                viewer->browser.options.only ? " These ranks have no stack."
                                             : " There are no stacks.");
    for (pen.row = port->first_row; pen.row < port->rows && pen_is_visible(&pen);
         pen_next_row(&pen)) {
        if (pen.row == cursor && viewer->focus == id)
            pen_band(&pen, STYLE_CURSOR);
        pen_put(&pen, STYLE_FOCUS, pen.row == cursor ? ">" : " ");
        panes[id]->draw_row(viewer, pen.row, &pen);
    }
}

// The text is first written unseen, to learn how long it is.
static void draw_text(struct viewer *viewer, enum pane_id id) {
    struct port *port = &viewer->ports[id];
    if (!port->is_placed || port->anchor != viewer->browser.anchor) {
        size_t middle = panes[id]->middle ? panes[id]->middle(viewer) : 0;
        port->first_row = middle - MIN(middle, (size_t)port->box.height / 2);
        port->first_column = 0;
        port->anchor = viewer->browser.anchor;
        port->is_placed = true;
    }
    struct pen pen = {.box.width = port->box.width};
    panes[id]->draw_text(viewer, &pen);
    port->rows = pen.row;
    port->first_row = MIN(port->first_row, last_first_row(port));
    pen = pen_for(port);
    panes[id]->draw_text(viewer, &pen);
}

static void draw_title(const struct viewer *viewer, enum pane_id id) {
    const struct port *port = &viewer->ports[id];
    struct pen pen = {.box = {port->box.top - 1, port->box.left, 1, port->box.width}};
    struct pen rule = pen;
    pen_fill(&rule, STYLE_FAINT, "─");
    pen.column = 1;
    pen_format(&pen, viewer->focus == id ? STYLE_FOCUS : STYLE_PLAIN, " %s ",
               panes[id]->title(viewer).text);
    if (panes[id]->cursor && port->rows > (size_t)port->box.height)
        pen_put_right(&pen, STYLE_FAINT,
                      phrase_format(" %zu/%zu ─", panes[id]->cursor(viewer) + 1, port->rows).text);
    else if (id != PANE_SOURCE && port->first_row < last_first_row(port))
        pen_put_right(&pen, STYLE_FAINT, " more ↓ ─");
}

void pane_draw(struct viewer *viewer, enum pane_id id) {
    if (panes[id]->draw_text)
        draw_text(viewer, id);
    else
        draw_list(viewer, id);
    draw_title(viewer, id);
}

// In a narrow pane there is room only for the count.
void pane_put_ranks(const struct viewer *viewer, const rankset *ranks, enum style style, int width,
                    struct pen *pen) {
    int digits = (int)strlen(phrase_format("%u", viewer->browser.report->size).text);
    if (pen->box.width >= 2 * (width + digits))
        pen_format(pen, style, "%-*s ", width, ranks ? scene_label(ranks).text : "");
    pen_format(pen, style, "%*s  ", digits,
               ranks ? phrase_format("%u", rankset_count(ranks)).text : "");
}

void pane_put_share(const struct scene *scene, node_id id, uint64_t samples, struct pen *pen) {
    enum { BAR_WIDTH = 8, NARROWEST_WITH_BAR = 50 };
    enum frame_kind kind = frame_kind(&scene_node(scene, id)->frame);
    pen_format(pen, STYLE_PLAIN, "%6s ", shares_percent(&scene->shares, samples).text);
    if (pen->box.width >= NARROWEST_WITH_BAR)
        pen_bar(pen, kind == KIND_MPI || kind == KIND_SYSTEM ? STYLE_LIBRARY : STYLE_PLACE,
                shares_fraction(&scene->shares, samples), BAR_WIDTH);
}

enum style pane_ranks_style(const struct scene *scene, node_id id) {
    return scene->of[id].all_suspect ? STYLE_SUSPECTS
                                     : style_of_ranks(scene_place(scene, id)->ranks);
}

struct phrase pane_failure_mark(const struct scene *scene, node_id id) {
    const struct failure *failure = scene->of[id].failure;
    if (!failure)
        return (struct phrase){""};
    if (rankset_count(failure->ranks) >= rankset_count(scene_place(scene, id)->ranks))
        return phrase_format(" %s ", outline_failure_mark(failure));
    return phrase_format(" %s on %s ", outline_failure_mark(failure),
                         scene_label(failure->ranks).text);
}

void pane_put_marks(const struct scene *scene, node_id id, enum role role, struct pen *pen) {
    if (role == ROLE_OTHER) {
        pen_put(pen, STYLE_FAINT, "  (thread)");
    } else if (scene->of[id].failure) {
        struct phrase mark = pane_failure_mark(scene, id);
        pen->column += MIN(2, pen_room(pen) - pen_measure(mark.text)); // backwards if need be
        pen_put(pen, STYLE_FAILURE, mark.text);
    }
}
