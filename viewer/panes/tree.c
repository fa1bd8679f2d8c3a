// The merged tree, one frame to a row.
#include <string.h>

#include "viewer/ui/viewer.h"

static struct phrase title(const struct viewer *viewer) {
    static const char *const threads[] = {
        [THREADS_LEAD] = ", lead threads", [THREADS_BUSY] = "", [THREADS_ALL] = ", all threads"};
    struct view_options options = viewer->browser.options;
    const char *order = !viewer->browser.ledger.of                   ? ""
                        : viewer->browser.ordering == HEAVIEST_FIRST ? ": share↓ imbalance"
                                                                     : ": share, imbalance↓";
    return phrase_format("%s by %s%s%s%s%s%s", viewer->browser.shows_callers ? "Callers" : "Tree",
                         options.by_function ? "function" : "line",
                         options.internals ? ", with internals" : "", threads[options.threads],
                         options.only ? ", only " : "",
                         options.only ? scene_label(options.only).text : "", order);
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

static bool has_next_sibling(const struct scene *scene, node_id id) {
    const struct placed *own = scene_place(scene, id);
    const struct placed *parent = scene_place(scene, scene_node(scene, id)->parent);
    return own->position + own->size < parent->position + parent->size;
}

// Past a few levels only forks are indented, which keeps deep stacks in the pane. A caller with
// samples of its own is a fork too.
static bool is_indented(const struct scene *scene, node_id id) {
    enum { ALWAYS_INDENTED = 6 };
    uint32_t depth = scene_node(scene, id)->depth;
    bool shares_time = scene->shares.of && scene->shares.of[scene_node(scene, id)->parent].self;
    return depth > 1 &&
           (depth <= ALWAYS_INDENTED || shares_time || !scene_is_only_child(scene, id));
}

// Draws the innermost levels, as many as leave the frame half of the room.
static void draw_branches(const struct scene *scene, node_id own, struct pen *pen) {
    const char *levels[64];
    size_t limit = MIN(COUNT_OF(levels), (size_t)MAX(pen_room(pen) / 4, 1)), found = 0;
    for (node_id id = own; id != ROOT && found < limit; id = scene_node(scene, id)->parent) {
        bool more = has_next_sibling(scene, id);
        if (is_indented(scene, id))
            levels[found++] = id == own ? (more ? "├ " : "└ ") : (more ? "│ " : "  ");
    }
    while (found)
        pen_put(pen, STYLE_FAINT, levels[--found]);
}

// Namespaces go first when room is short, so that the function and its line stay in sight.
static struct phrase name_within(const struct frame *frame, int room) {
    struct phrase name = frame_name(frame);
    const char *tail = name.text;
    size_t plain = strcspn(name.text, "<({");
    for (const char *next; pen_measure(tail) + (tail > name.text) > room &&
                           (next = strstr(tail + 1, "::")) && next < name.text + plain;)
        tail = next;
    return phrase_format("%s%s", tail > name.text ? "…" : "", tail);
}

static void draw_frame(const struct frame *frame, int mark_width, struct pen *pen) {
    enum frame_kind kind = frame_kind(frame);
    struct phrase place = phrase_format("%s%s", frame->file ? "  " : "", frame_place(frame).text);
    pen_put(pen,
            kind == KIND_USER                             ? STYLE_STRONG
            : kind == KIND_MARKER || kind == KIND_STARTUP ? STYLE_FAINT
                                                          : STYLE_LIBRARY,
            name_within(frame,
                        pen_room(pen) - pen_measure(place.text) - (mark_width ? 2 + mark_width : 0))
                .text);
    pen_put(pen, STYLE_PLACE, place.text);
}

// A fold must not hide that a rank failed, nor where its stack ends.
static void draw_fold(const struct scene *scene, node_id id, struct pen *pen) {
    const struct placed *placed = scene_place(scene, id);
    node_id end = id;
    while (scene_place(scene, end)->size > 1 && !scene->of[end].failure)
        end = scene->layout.order[scene_place(scene, end)->position + 1];
    if (scene->upright.shown_as) {
        node_id caller = scene->layout.order[placed->position + 1];
        pen_format(pen, STYLE_FAINT, "  ▸ from %s%s",
                   frame_name(&scene_node(scene, caller)->frame).text,
                   scene_is_only_child(scene, caller) ? "" : " and others");
        return;
    }
    pen_format(pen, STYLE_FAINT, "  ▸ %u more", placed->size - 1);
    if (scene_node(scene, end)->depth - scene_node(scene, id)->depth == placed->size - 1)
        pen_format(pen, STYLE_FAINT, ", to %s", frame_name(&scene_node(scene, end)->frame).text);
    if (end != id)
        pane_put_marks(scene, end, ROLE_LEAD, pen);
}

// An imbalance stands out if it costs the slowest rank a fiftieth of the run.
static void draw_share(const struct scene *scene, node_id id, struct pen *pen) {
    const struct shares *shares = &scene->shares;
    const struct weight *weight = &shares->of[id].weight;
    double excess = (double)weight->max * shares->ranks - (double)weight->sum;
    bool matters = shares->of[id].is_exact && 50 * excess >= (double)shares->of[ROOT].weight.sum;
    pane_put_share(scene, id, weight->sum, pen);
    pen_format(pen, matters ? STYLE_WARNING : STYLE_FAINT, " %4s  ",
               shares_imbalance(shares, id).text);
}

static void draw_row(const struct viewer *viewer, size_t row, struct pen *pen) {
    const struct scene *scene = viewer->browser.scene;
    node_id id = viewer->browser.rows.items[row];
    const struct node *node = scene_node(scene, id);
    bool is_labelled = scene_starts_branch(scene, id) || row == pen->first_row;
    if (scene->shares.of)
        draw_share(scene, id, pen);
    else
        pane_put_ranks(viewer, is_labelled ? scene_place(scene, id)->ranks : NULL,
                       pane_ranks_style(scene, id), scene->label_width, pen);
    draw_branches(scene, id, pen);
    pen->pattern = viewer->pattern.text;
    draw_frame(&node->frame, pen_measure(pane_failure_mark(scene, id).text), pen);
    pen->pattern = NULL;
    pane_put_marks(scene, id,
                   node->ends[ROLE_OTHER] && !node->ends[ROLE_LEAD] ? ROLE_OTHER : ROLE_LEAD, pen);
    if (node->frame.inlined && pen_room(pen) >= pen_measure(" (inlined)"))
        pen_put(pen, STYLE_FAINT, " (inlined)");
    if (viewer->browser.folded[id])
        draw_fold(scene, id, pen);
}

const struct pane tree_pane = {
    .title = title, .count = count, .draw_row = draw_row, .cursor = cursor, .choose = choose};
