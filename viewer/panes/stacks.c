// The distinct stacks, rarest or heaviest first, one to a row.
#include "viewer/ui/viewer.h"

static size_t count(const struct viewer *viewer) {
    return viewer->browser.scene->stacks.count;
}

static struct phrase title(const struct viewer *viewer) {
    const rankset *only = viewer->browser.options.only;
    return phrase_format("%zu distinct stack%s, %s first%s%s", count(viewer),
                         count(viewer) == 1 ? "" : "s",
                         viewer->browser.ledger.of ? "heaviest" : "rarest", only ? ", only " : "",
                         only ? scene_label(only).text : "");
}

static bool holds_selection(const struct browser *browser, size_t row) {
    const struct scene_stack *stack = &browser->scene->stacks.items[row];
    return scene_is_within(browser->scene, stack->end, browser->selected) &&
           rankset_has(stack->ranks, browser->rank);
}

static size_t cursor(const struct viewer *viewer) {
    size_t chosen = viewer->ports[PANE_STACKS].chosen;
    if (chosen < count(viewer) && holds_selection(&viewer->browser, chosen))
        return chosen;
    for (size_t row = 0; row < count(viewer); row++)
        if (holds_selection(&viewer->browser, row))
            return row;
    return 0;
}

static void choose(struct viewer *viewer, size_t row) {
    struct browser *browser = &viewer->browser;
    const struct scene_stack *stack = &browser->scene->stacks.items[row];
    if (!rankset_has(stack->ranks, browser->rank))
        browser->rank = rankset_first(stack->ranks);
    browser_select(browser, stack->end);
}

// From the innermost frame outwards, as far as there is room.
static void draw_row(const struct viewer *viewer, size_t row, struct pen *pen) {
    const struct scene *scene = viewer->browser.scene;
    const struct scene_stack *stack = &scene->stacks.items[row];
    bool is_suspect = stack->suspect && scene->of[stack->end].all_suspect;
    if (scene->shares.of) {
        pane_put_share(scene, stack->end, stack->samples, pen);
        pen_put(pen, STYLE_PLAIN, " ");
    } else {
        pane_put_ranks(viewer, stack->ranks,
                       is_suspect ? STYLE_SUSPECTS : style_of_ranks(stack->ranks),
                       scene->label_width, pen);
    }
    for (node_id id = stack->end; id != ROOT && pen_room(pen) >= 0;
         id = scene_node(scene, id)->parent) {
        const struct frame *frame = &scene_node(scene, id)->frame;
        pen_put(pen, STYLE_FAINT, id == stack->end ? "" : " ← ");
        pen_put(pen, id == stack->end ? STYLE_STRONG : STYLE_PLAIN, frame_name(frame).text);
        if (frame->file)
            pen_format(pen, STYLE_PLACE, " %s", frame_place(frame).text);
        if (id == stack->end)
            pane_put_marks(scene, id, stack->role, pen);
    }
}

const struct pane stacks_pane = {
    .title = title, .count = count, .draw_row = draw_row, .cursor = cursor, .choose = choose};
