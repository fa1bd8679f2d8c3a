// A view of a report's tree, with all that drawing it needs worked out once. Nothing that reads a
// display tree has to walk a set of ranks.
#pragma once

#include "tree-merge/analysis/node_samples.h"
#include "tree-merge/model/tree_view.h"

struct display_tree {
    enum { DISPLAY_EMPTY, DISPLAY_VIEWED, DISPLAY_LAID_OUT, DISPLAY_COUNTED, DISPLAY_READY } stage;
    struct tree_view view;
    struct tree_view top_down; // if `view` is inverted, what it was made from; else empty
    struct layout layout;
    struct node_samples node_samples;
    enum ordering ordering; // of the layout, if there are samples
    struct display_marks {
        const struct failure *failure; // that happened at this frame, or NULL
        uint32_t suspect;              // the lowest that passes through, or RANK_LIMIT
        bool all_suspect;
    } * of; // by node id
    ARRAY(struct display_stack {
        node_id end;
        enum role role;
        const rankset *ranks;
        bool suspect;
        uint64_t samples;
    })
    stacks;          // lead threads before others, then the heaviest, then the rarest
    int label_width; // of the widest display_label
};

// Takes a display tree, which starts as NULL, to its next stage. Keys can be answered between two
// calls, which must have the same arguments.
void display_build(struct display_tree **display, const struct self_samples *self_samples,
                   struct view_options options, bool callers);
static inline bool display_is_ready(const struct display_tree *display) {
    return display->stage == DISPLAY_READY;
}
static inline bool display_has_samples(const struct display_tree *display) {
    return display->node_samples.of != NULL;
}
void display_destroy(struct display_tree **display);

// Moves the nodes of a profile, which keep their ids.
void display_sort(struct display_tree *display, enum ordering ordering);

// "[0-3,5]" or "[0,7,...]".
struct short_string display_label(const rankset *ranks);

static inline const struct node *display_node(const struct display_tree *display, node_id id) {
    return tree_node(&display->view.tree, id);
}

static inline const struct layout_node *display_place(const struct display_tree *display,
                                                      node_id id) {
    return &display->layout.of[id];
}

// Whether `id` is `ancestor` or below it.
static inline bool display_is_within(const struct display_tree *display, node_id id,
                                     node_id ancestor) {
    const struct layout_node *above = display_place(display, ancestor);
    return display_place(display, id)->position - above->position < above->size;
}

static inline bool display_is_only_child(const struct display_tree *display, node_id id) {
    return layout_is_only_child(&display->layout, &display->view.tree, id);
}
static inline bool display_starts_branch(const struct display_tree *display, node_id id) {
    return layout_starts_branch(&display->layout, &display->view.tree, id);
}
