#include "viewer/panes/pane.h"

#include <string.h>

#include "tree-merge/model/frame_kind.h"
#include "tree-merge/render/text_tree.h"
#include "viewer/panes/viewer_state.h"

const struct pane *const panes[PANE_COUNT] = {
    [PANE_TREE] = &tree_pane,       [PANE_STACKS] = &stacks_pane,   [PANE_MOVES] = &moves_pane,
    [PANE_SOURCE] = &source_pane,   [PANE_DETAILS] = &details_pane, [PANE_HELP] = &help_pane,
    [PANE_VERDICT] = &verdict_pane, [PANE_VALUES] = &values_pane};

static size_t step_within(size_t row, long step, size_t last) {
    return step < 0 ? row - MIN(row, (size_t)-step) : MIN(row + step, last);
}

static size_t last_first_row(const struct viewport *viewport) {
    return viewport->rows - MIN(viewport->rows, (size_t)viewport->box.height);
}

void pane_move(struct viewer *viewer, enum pane_id id, long rows) {
    const struct pane *pane = panes[id];
    struct viewport *viewport = &viewer->viewports[id];
    if (pane->draw_text) {
        viewport->first_row = step_within(viewport->first_row, rows, last_first_row(viewport));
    } else if (pane->count(viewer)) {
        viewport->chosen = step_within(pane->cursor(viewer), rows, pane->count(viewer) - 1);
        pane->choose(viewer, viewport->chosen);
    }
}

static struct draw_context canvas_for(const struct viewport *viewport) {
    return (struct draw_context){.box = viewport->box,
                                 .first_row = viewport->first_row,
                                 .first_column = viewport->first_column};
}

// A row that was clicked stays under the pointer, for a second click.
static void scroll_to_cursor(struct viewport *viewport, size_t cursor) {
    viewport->clicked = viewport->clicked == cursor + 1 ? viewport->clicked : 0;
    size_t height = viewport->box.height, margin = viewport->clicked ? 0 : MIN(2, (height - 1) / 2);
    viewport->first_row = MIN(viewport->first_row, cursor - MIN(cursor, margin));
    if (cursor + margin >= viewport->first_row + height)
        viewport->first_row = cursor + margin + 1 - height;
    viewport->first_row = MIN(viewport->first_row, last_first_row(viewport));
}

static void draw_list(struct viewer *viewer, enum pane_id id) {
    struct viewport *viewport = &viewer->viewports[id];
    size_t cursor = panes[id]->cursor(viewer);
    viewport->rows = panes[id]->count(viewer);
    scroll_to_cursor(viewport, cursor);
    struct draw_context canvas = canvas_for(viewport);
    if (!viewport->rows)
        draw_put(&canvas, STYLE_FAINT,
                 viewer->browser.options.only ? " These ranks have no stack."
                                              : " There are no stacks.");
    for (canvas.row = viewport->first_row; canvas.row < viewport->rows && draw_is_visible(&canvas);
         draw_next_row(&canvas)) {
        if (canvas.row == cursor && viewer->focus == id)
            draw_band(&canvas, STYLE_CURSOR);
        draw_put(&canvas, STYLE_FOCUS, canvas.row == cursor ? ">" : " ");
        panes[id]->draw_row(viewer, canvas.row, &canvas);
    }
}

// The text is first written unseen, to learn how long it is.
static void draw_text(struct viewer *viewer, enum pane_id id) {
    struct viewport *viewport = &viewer->viewports[id];
    if (!viewport->is_placed || viewport->anchor != viewer->browser.anchor) {
        size_t middle = panes[id]->middle ? panes[id]->middle(viewer) : 0;
        viewport->first_row = middle - MIN(middle, (size_t)viewport->box.height / 2);
        viewport->first_column = 0;
        viewport->anchor = viewer->browser.anchor;
        viewport->is_placed = true;
    }
    struct draw_context canvas = {.box.width = viewport->box.width};
    panes[id]->draw_text(viewer, &canvas);
    viewport->rows = canvas.row;
    viewport->first_row = MIN(viewport->first_row, last_first_row(viewport));
    canvas = canvas_for(viewport);
    panes[id]->draw_text(viewer, &canvas);
}

static void draw_title(const struct viewer *viewer, enum pane_id id) {
    const struct viewport *viewport = &viewer->viewports[id];
    struct draw_context canvas = {
        .box = {viewport->box.top - 1, viewport->box.left, 1, viewport->box.width}};
    struct draw_context rule = canvas;
    draw_fill(&rule, STYLE_FAINT, "─");
    canvas.column = 1;
    draw_format(&canvas, viewer->focus == id ? STYLE_FOCUS : STYLE_PLAIN, " %s ",
                panes[id]->title(viewer).text);
    if (panes[id]->cursor && viewport->rows > (size_t)viewport->box.height)
        draw_put_right(
            &canvas, STYLE_FAINT,
            short_format(" %zu/%zu ─", panes[id]->cursor(viewer) + 1, viewport->rows).text);
    else if (id != PANE_SOURCE && viewport->first_row < last_first_row(viewport))
        draw_put_right(&canvas, STYLE_FAINT, " more ↓ ─");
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
                    struct draw_context *canvas) {
    int digits = (int)strlen(short_format("%u", viewer->browser.report->size).text);
    if (canvas->box.width >= 2 * (width + digits))
        draw_format(canvas, style, "%-*s ", width, ranks ? display_label(ranks).text : "");
    draw_format(canvas, style, "%*s  ", digits,
                ranks ? short_format("%u", rankset_count(ranks)).text : "");
}

void pane_put_share(const struct display_tree *display, node_id id, uint64_t samples,
                    struct draw_context *canvas) {
    enum { BAR_WIDTH = 8, NARROWEST_WITH_BAR = 50 };
    enum frame_kind kind = frame_kind(&display_node(display, id)->frame);
    draw_format(canvas, STYLE_PLAIN, "%6s ",
                node_samples_percent(&display->node_samples, samples).text);
    if (canvas->box.width >= NARROWEST_WITH_BAR)
        draw_bar(canvas, kind == KIND_MPI || kind == KIND_SYSTEM ? STYLE_LIBRARY : STYLE_PLACE,
                 node_samples_fraction(&display->node_samples, samples), BAR_WIDTH);
}

enum style pane_ranks_style(const struct display_tree *display, node_id id) {
    return display->of[id].all_suspect ? STYLE_SUSPECTS
                                       : style_of_ranks(display_place(display, id)->ranks);
}

struct short_string pane_failure_mark(const struct display_tree *display, node_id id) {
    const struct failure *failure = display->of[id].failure;
    if (!failure)
        return (struct short_string){""};
    if (rankset_count(failure->ranks) >= rankset_count(display_place(display, id)->ranks))
        return short_format(" %s ", failure_mark(failure));
    return short_format(" %s on %s ", failure_mark(failure), display_label(failure->ranks).text);
}

void pane_put_marks(const struct display_tree *display, node_id id, enum role role,
                    struct draw_context *canvas) {
    if (role == ROLE_OTHER) {
        draw_put(canvas, STYLE_FAINT, "  (thread)");
    } else if (display->of[id].failure) {
        struct short_string mark = pane_failure_mark(display, id);
        canvas->column +=
            MIN(2, draw_room(canvas) - draw_measure(mark.text)); // backwards if need be
        draw_put(canvas, STYLE_FAILURE, mark.text);
    }
}
