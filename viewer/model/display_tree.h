// A view of a report's tree, with all that drawing it needs worked out once. Nothing that reads a
// scene has to walk a set of ranks.
#pragma once

#include "tree-merge/analysis/node_samples.h"
#include "tree-merge/model/tree_view.h"

struct scene {
    enum { SCENE_EMPTY, SCENE_VIEWED, SCENE_LAID_OUT, SCENE_WEIGHED, SCENE_READY } stage;
    struct view view;
    struct view upright; // if `view` is of callers, what was turned over; else empty
    struct layout layout;
    struct shares shares;
    enum ordering ordering; // of the layout, if there are shares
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
        uint64_t samples;
    })
    stacks;          // lead threads before others, then the heaviest, then the rarest
    int label_width; // of the widest scene_label
};

// Takes a scene, which starts as NULL, to its next stage. Keys can be answered between two calls,
// which must have the same arguments.
void scene_build(struct scene **scene, const struct ledger *ledger, struct view_options options,
                 bool callers);
static inline bool scene_is_ready(const struct scene *scene) {
    return scene->stage == SCENE_READY;
}
void scene_destroy(struct scene **scene);

// Moves the nodes of a profile, which keep their ids.
void scene_sort(struct scene *scene, enum ordering ordering);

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
