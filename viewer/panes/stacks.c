// The distinct stacks, rarest or heaviest first, one to a row.
#include "viewer/panes/viewer_state.h"

static size_t count(const struct viewer *viewer) {
    return viewer->browser.display->stacks.count;
}

static struct short_string title(const struct viewer *viewer) {
    const rankset *only = viewer->browser.options.only;
    return short_format("%zu distinct stack%s, %s first%s%s", count(viewer),
                        count(viewer) == 1 ? "" : "s",
                        browser_has_samples(&viewer->browser) ? "largest total share" : "rarest",
                        only ? ", only " : "", only ? display_label(only).text : "");
}

static bool holds_selection(const struct browser *browser, size_t row) {
    const struct display_stack *stack = &browser->display->stacks.items[row];
    return display_is_within(browser->display, stack->end, browser->selected) &&
           rankset_has(stack->ranks, browser->rank);
}

static size_t cursor(const struct viewer *viewer) {
    size_t chosen = viewer->viewports[PANE_STACKS].chosen;
    if (chosen < count(viewer) && holds_selection(&viewer->browser, chosen))
        return chosen;
    for (size_t row = 0; row < count(viewer); row++)
        if (holds_selection(&viewer->browser, row))
            return row;
    return 0;
}

static void choose(struct viewer *viewer, size_t row) {
    struct browser *browser = &viewer->browser;
    const struct display_stack *stack = &browser->display->stacks.items[row];
    if (!rankset_has(stack->ranks, browser->rank))
        browser->rank = rankset_first(stack->ranks);
    browser_select(browser, stack->end);
}

// From the innermost frame outwards, as far as there is room.
static void draw_row(const struct viewer *viewer, size_t row, struct draw_context *canvas) {
    const struct display_tree *display = viewer->browser.display;
    const struct display_stack *stack = &display->stacks.items[row];
    bool is_suspect = stack->suspect && display->of[stack->end].all_suspect;
    if (display_has_samples(display)) {
        pane_put_share(display, stack->end, stack->samples, canvas);
        draw_put(canvas, STYLE_PLAIN, " ");
    } else {
        pane_put_ranks(viewer, stack->ranks,
                       is_suspect ? STYLE_SUSPECTS : style_of_ranks(stack->ranks),
                       display->label_width, canvas);
    }
    for (node_id id = stack->end; id != ROOT && draw_room(canvas) >= 0;
         id = display_node(display, id)->parent) {
        const struct frame *frame = &display_node(display, id)->frame;
        draw_put(canvas, STYLE_FAINT, id == stack->end ? "" : " ← ");
        draw_put(canvas, id == stack->end ? STYLE_STRONG : STYLE_PLAIN, frame_name(frame).text);
        if (frame->file)
            draw_format(canvas, STYLE_PLACE, " %s", frame_place(frame).text);
        if (id == stack->end)
            pane_put_marks(display, id, stack->role, canvas);
    }
}

const struct pane stacks_pane = {
    .title = title, .count = count, .draw_row = draw_row, .cursor = cursor, .choose = choose};
