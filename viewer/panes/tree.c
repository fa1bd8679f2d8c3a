// The merged tree, one frame to a row.
#include <string.h>

#include "tree-merge/model/frame_kind.h"
#include "viewer/panes/viewer_state.h"

static struct short_string title(const struct viewer *viewer) {
    static const char *const threads[] = {
        [THREADS_LEAD] = ", lead threads", [THREADS_BUSY] = "", [THREADS_ALL] = ", all threads"};
    struct view_options options = viewer->browser.options;
    const char *order = !browser_has_samples(&viewer->browser)       ? ""
                        : viewer->browser.ordering == HEAVIEST_FIRST ? ": total share↓ imbalance"
                                                                     : ": total share, imbalance↓";
    return short_format("%s by %s%s%s%s%s%s", viewer->browser.shows_callers ? "Callers" : "Tree",
                        options.by_function ? "function" : "line",
                        options.internals ? ", with internals" : "", threads[options.threads],
                        options.only ? ", only " : "",
                        options.only ? display_label(options.only).text : "", order);
}

static size_t count(const struct viewer *viewer) {
    return viewer->browser.rows.count;
}

static size_t cursor(const struct viewer *viewer) {
    return browser_row(&viewer->browser);
}

static void choose(struct viewer *viewer, size_t row) {
    browser_select(&viewer->browser, viewer->browser.rows.items[row]);
}

// Past a few levels only forks are indented, which keeps deep stacks in the pane. A caller with
// samples of its own is a fork too.
static bool is_indented(const struct display_tree *display, node_id id) {
    enum { ALWAYS_INDENTED = 6 };
    uint32_t depth = display_node(display, id)->depth;
    bool shares_time = display_has_samples(display) &&
                       display->node_samples.of[display_node(display, id)->parent].self;
    return depth > 1 &&
           (depth <= ALWAYS_INDENTED || shares_time || !display_is_only_child(display, id));
}

// Draws the innermost levels, as many as leave the frame half of the room.
static void draw_branches(const struct display_tree *display, node_id own,
                          struct draw_context *canvas) {
    const char *levels[64];
    size_t limit = MIN(COUNT_OF(levels), (size_t)MAX(draw_room(canvas) / 4, 1)), found = 0;
    for (node_id id = own; id != ROOT && found < limit; id = display_node(display, id)->parent) {
        bool more = layout_has_next_sibling(&display->layout, &display->view.tree, id);
        if (is_indented(display, id))
            levels[found++] = id == own ? (more ? "├ " : "└ ") : (more ? "│ " : "  ");
    }
    while (found)
        draw_put(canvas, STYLE_FAINT, levels[--found]);
}

// Namespaces go first when room is short, so that the function and its line stay in sight.
static struct short_string name_within(const struct frame *frame, int room) {
    struct short_string name = frame_name(frame);
    const char *tail = name.text;
    size_t plain = strcspn(name.text, "<({");
    for (const char *next; draw_measure(tail) + (tail > name.text) > room &&
                           (next = strstr(tail + 1, "::")) && next < name.text + plain;)
        tail = next;
    return short_format("%s%s", tail > name.text ? "…" : "", tail);
}

static void draw_frame(const struct frame *frame, int mark_width, struct draw_context *canvas) {
    enum frame_kind kind = frame_kind(frame);
    struct short_string place =
        short_format("%s%s", frame->file ? "  " : "", frame_place(frame).text);
    draw_put(canvas,
             kind == KIND_USER                             ? STYLE_STRONG
             : kind == KIND_MARKER || kind == KIND_STARTUP ? STYLE_FAINT
                                                           : STYLE_LIBRARY,
             name_within(frame, draw_room(canvas) - draw_measure(place.text) -
                                    (mark_width ? 2 + mark_width : 0))
                 .text);
    draw_put(canvas, STYLE_PLACE, place.text);
}

// A fold must not hide that a rank failed, nor where its stack ends.
static void draw_fold(const struct display_tree *display, node_id id, struct draw_context *canvas) {
    const struct layout_node *placed = display_place(display, id);
    node_id end = id;
    while (display_place(display, end)->size > 1 && !display->of[end].failure)
        end = display->layout.order[display_place(display, end)->position + 1];
    if (display->top_down.shown_as) {
        node_id caller = display->layout.order[placed->position + 1];
        draw_format(canvas, STYLE_FAINT, "  ▸ from %s%s",
                    frame_name(&display_node(display, caller)->frame).text,
                    display_is_only_child(display, caller) ? "" : " and others");
        return;
    }
    draw_format(canvas, STYLE_FAINT, "  ▸ %u more", placed->size - 1);
    if (display_node(display, end)->depth - display_node(display, id)->depth == placed->size - 1)
        draw_format(canvas, STYLE_FAINT, ", to %s",
                    frame_name(&display_node(display, end)->frame).text);
    if (end != id)
        pane_put_marks(display, end, ROLE_LEAD, canvas);
}

// An imbalance stands out if it costs the slowest rank a fiftieth of the run.
static void draw_share(const struct display_tree *display, node_id id,
                       struct draw_context *canvas) {
    const struct node_samples *node_samples = &display->node_samples;
    const struct weight *weight = &node_samples->of[id].weight;
    double excess = (double)weight->max * node_samples->ranks - (double)weight->sum;
    bool matters =
        node_samples->of[id].is_exact && 50 * excess >= (double)node_samples->of[ROOT].weight.sum;
    pane_put_share(display, id, weight->sum, canvas);
    draw_format(canvas, matters ? STYLE_WARNING : STYLE_FAINT, " %4s  ",
                node_samples_imbalance(node_samples, id).text);
}

static void draw_row(const struct viewer *viewer, size_t row, struct draw_context *canvas) {
    const struct display_tree *display = viewer->browser.display;
    node_id id = viewer->browser.rows.items[row];
    const struct node *node = display_node(display, id);
    bool is_labelled = display_starts_branch(display, id) || row == canvas->first_row;
    if (display_has_samples(display))
        draw_share(display, id, canvas);
    else
        pane_put_ranks(viewer, is_labelled ? display_place(display, id)->ranks : NULL,
                       pane_ranks_style(display, id), display->label_width, canvas);
    draw_branches(display, id, canvas);
    canvas->pattern = viewer->pattern.text;
    draw_frame(&node->frame, draw_measure(pane_failure_mark(display, id).text), canvas);
    canvas->pattern = NULL;
    pane_put_marks(display, id, node_ends_only_others(node) ? ROLE_OTHER : ROLE_LEAD, canvas);
    if (node->frame.inlined && draw_room(canvas) >= draw_measure(" (inlined)"))
        draw_put(canvas, STYLE_FAINT, " (inlined)");
    if (viewer->browser.folded[id])
        draw_fold(display, id, canvas);
}

const struct pane tree_pane = {
    .title = title, .count = count, .draw_row = draw_row, .cursor = cursor, .choose = choose};
