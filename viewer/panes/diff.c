// Which ranks moved since an earlier report, and which did not.
#include <string.h>

#include "viewer/panes/viewer_state.h"

static struct short_string title(const struct viewer *viewer) {
    const struct diff *diff = viewer->input->diff;
    return short_format("Moves: %u moved, %u did not", rankset_count(diff->moved),
                        rankset_count(diff->stayed));
}

static size_t count(const struct viewer *viewer) {
    return viewer->input->diff->moves.count;
}

static bool holds_selection(const struct viewer *viewer, size_t row) {
    return rankset_has(viewer->input->diff->moves.items[row].ranks, viewer->browser.rank);
}

// Ranks that have no stack in the display tree cannot be selected, but the cursor may rest on them.
static bool is_unseen(const struct viewer *viewer, size_t row) {
    return !rankset_has(display_place(viewer->browser.display, ROOT)->ranks,
                        rankset_first(viewer->input->diff->moves.items[row].ranks));
}

static size_t cursor(const struct viewer *viewer) {
    size_t chosen = viewer->viewports[PANE_MOVES].chosen;
    if (chosen < count(viewer) && (holds_selection(viewer, chosen) || is_unseen(viewer, chosen)))
        return chosen;
    for (size_t row = 0; row < count(viewer); row++)
        if (holds_selection(viewer, row))
            return row;
    return 0;
}

static void choose(struct viewer *viewer, size_t row) {
    const rankset *ranks = viewer->input->diff->moves.items[row].ranks;
    if (!browser_select_rank(&viewer->browser, rankset_first(ranks)))
        viewer_say(viewer, "rank %u has no stack in the tree", rankset_first(ranks));
}

static int label_width(const struct viewer *viewer, const struct draw_context *canvas) {
    size_t width = 0, end = MIN(count(viewer), canvas->first_row + canvas->box.height);
    for (size_t row = canvas->first_row; row < end; row++)
        width = MAX(width, strlen(display_label(viewer->input->diff->moves.items[row].ranks).text));
    return (int)width;
}

static void draw_row(const struct viewer *viewer, size_t row, struct draw_context *canvas) {
    const struct move *move = &viewer->input->diff->moves.items[row];
    pane_put_ranks(viewer, move->ranks, style_of_ranks(move->ranks), label_width(viewer, canvas),
                   canvas);
    draw_put(canvas, move->stayed ? STYLE_WARNING : STYLE_PLAIN, move_phrase(move).text);
}

const struct pane moves_pane = {
    .title = title, .count = count, .draw_row = draw_row, .cursor = cursor, .choose = choose};
