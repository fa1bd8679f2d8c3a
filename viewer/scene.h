// A view of a report's tree, with all that drawing it needs worked out once. Nothing that reads a
// scene has to walk a set of ranks.
#pragma once

#include "tree-merge/report.h"
#include "tree-merge/view.h"

struct scene {
    struct view view;
    struct layout layout;
    struct sight {
        const struct failure *failure; // that happened at this frame, or NULL
        uint32_t suspect;              // the lowest that passes through, or RANK_LIMIT
        bool all_suspect;
    } * of; // by node id
    ARRAY(struct scene_stack {
        node_id end;
        enum role role;
        const rankset *ranks;
        bool suspect;
    })
    stacks;          // lead threads before others, and the rarest first
    int label_width; // of the widest scene_label
};

struct scene *scene_create(const struct report *report, struct view_options options);
void scene_destroy(struct scene **scene);

// "[0-3,5]" or "[0,7,...]".
struct phrase scene_label(const rankset *ranks);

static inline const struct node *scene_node(const struct scene *scene, node_id id) {
    return tree_node(&scene->view.tree, id);
}

static inline const struct placed *scene_place(const struct scene *scene, node_id id) {
    return &scene->layout.of[id];
}

// Whether `id` is `ancestor` or below it.
static inline bool scene_is_within(const struct scene *scene, node_id id, node_id ancestor) {
    const struct placed *above = scene_place(scene, ancestor);
    return scene_place(scene, id)->position - above->position < above->size;
}

static inline bool scene_is_only_child(const struct scene *scene, node_id id) {
    return scene_place(scene, id)->size + 1 ==
           scene_place(scene, scene_node(scene, id)->parent)->size;
}

// Whether its ranks part from their company here.
bool scene_starts_branch(const struct scene *scene, node_id id);
