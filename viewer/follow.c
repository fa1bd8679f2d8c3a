#include "viewer/follow.h"

// For each node, a number that stands for its path in any scene.
static uint64_t *hash_paths(const struct scene *scene) {
    uint64_t *paths = NEW(uint64_t, scene->layout.count);
    for (node_id id = 1; id < scene->layout.count; id++) {
        const struct node *node = scene_node(scene, id);
        paths[id] = hash_mix(paths[node->parent], frame_hash(&node->frame));
    }
    return paths;
}

void follow_browser(struct browser *browser, const struct browser *earlier) {
    const struct scene *scene = browser->scene;
    AUTO_FREE uint64_t *before = hash_paths(earlier->scene), *now = hash_paths(scene);
    AUTO(lookup_release) struct lookup folds = {0};
    for (node_id id = 1; id < earlier->scene->layout.count; id++)
        if (earlier->folded[id])
            lookup_add(&folds, before[id], id);
    for (node_id id = 1; id < scene->layout.count; id++)
        for (size_t cursor = 0, old; lookup_next(&folds, now[id], &cursor, &old);)
            browser->folded[id] |= before[old] == now[id] && scene_place(scene, id)->size > 1;

    node_id end = browser_stack_end(browser, earlier->rank), id = end;
    while (id != ROOT && now[id] != before[earlier->selected])
        id = scene_node(scene, id)->parent;
    browser_settle_folds(browser);
    if (end != ROOT) {
        browser->rank = earlier->rank;
        browser_select(browser, id != ROOT ? id : end);
    }
}
