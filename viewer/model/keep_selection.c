#include "viewer/model/keep_selection.h"

#include "viewer/model/inverted_tree.h"

// For each node, a number that stands for its path in any display tree.
static uint64_t *hash_paths(const struct display_tree *display) {
    uint64_t *paths = NEW(uint64_t, display->layout.count);
    for (node_id id = 1; id < display->layout.count; id++) {
        const struct node *node = display_node(display, id);
        paths[id] = hash_mix(paths[node->parent], frame_hash(&node->frame));
    }
    return paths;
}

// A profile has many stacks for each rank, so there the cursor keeps to its path.
static void follow_path(struct browser *browser, const uint64_t *paths, uint64_t path,
                        uint32_t rank) {
    for (node_id id = 1; id < browser->display->layout.count; id++)
        if (paths[id] == path) {
            browser->rank = rank;
            browser_select(browser, id);
        }
}

void keep_selection(struct browser *browser, const struct browser *earlier) {
    if (browser_has_samples(browser)) {
        browser_sort(browser, earlier->ordering);
        browser_show_callers(browser,
                             earlier->shows_callers && inverted_tree_fits(&browser->report->tree));
    }
    const struct display_tree *display = browser->display;
    AUTO_FREE uint64_t *before = hash_paths(earlier->display), *now = hash_paths(display);
    AUTO(hash_index_release) struct hash_index folds = {0};
    for (node_id id = 1; id < earlier->display->layout.count; id++)
        if (earlier->folded[id])
            hash_index_add(&folds, before[id], id);
    for (node_id id = 1; id < display->layout.count; id++)
        for (size_t cursor = 0, old; hash_index_next(&folds, now[id], &cursor, &old);)
            browser->folded[id] |= before[old] == now[id] && display_place(display, id)->size > 1;

    node_id end = browser_stack_end(browser, earlier->rank), id = end;
    while (id != ROOT && now[id] != before[earlier->selected])
        id = display_node(display, id)->parent;
    browser_apply_folds(browser);
    if (browser_has_samples(browser)) {
        follow_path(browser, now, before[earlier->selected], earlier->rank);
    } else if (end != ROOT) {
        browser->rank = earlier->rank;
        browser_select(browser, id != ROOT ? id : end);
    }
}
