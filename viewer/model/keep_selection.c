#include "viewer/model/keep_selection.h"

#include "viewer/model/inverted_tree.h"

// For each node, a number that stands for its path in any scene.
static uint64_t *hash_paths(const struct scene *scene) {
    uint64_t *paths = NEW(uint64_t, scene->layout.count);
    for (node_id id = 1; id < scene->layout.count; id++) {
        const struct node *node = scene_node(scene, id);
        paths[id] = hash_mix(paths[node->parent], frame_hash(&node->frame));
    }
    return paths;
}

// A profile has many stacks for each rank, so there the cursor keeps to its path.
static void follow_path(struct browser *browser, const uint64_t *paths, uint64_t path,
                        uint32_t rank) {
    for (node_id id = 1; id < browser->scene->layout.count; id++)
        if (paths[id] == path) {
            browser->rank = rank;
            browser_select(browser, id);
        }
}

void follow_browser(struct browser *browser, const struct browser *earlier) {
    if (browser->ledger.of) {
        browser_sort(browser, earlier->ordering);
        browser_show_callers(browser,
                             earlier->shows_callers && callers_fit(&browser->report->tree));
    }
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
    if (browser->ledger.of) {
        follow_path(browser, now, before[earlier->selected], earlier->rank);
    } else if (end != ROOT) {
        browser->rank = earlier->rank;
        browser_select(browser, id != ROOT ? id : end);
    }
}
