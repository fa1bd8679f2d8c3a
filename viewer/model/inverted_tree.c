#include "viewer/model/inverted_tree.h"
#include "tree-merge/model/frame_kind.h"

bool inverted_tree_fits(const struct tree *source) {
    enum { FRAME_LIMIT = 4 << 20 };
    uint64_t frames = 0;
    ARRAY_EACH (node, source->nodes)
        frames += node_ends_stack(node) ? node->depth : 0;
    return frames <= FRAME_LIMIT;
}

// By node of the view. Its own frames do not tell, since they may have lost their files.
static bool *find_headers(const struct tree_view *view, const struct tree *source) {
    bool *is_header = NEW(bool, view->tree.nodes.count);
    for (node_id id = 1; id < source->nodes.count; id++) {
        const struct node *node = tree_node(source, id);
        if (tree_node(&view->tree, view->shown_as[id])->depth > 1 &&
            view->shown_as[id] != view->shown_as[node->parent])
            is_header[view->shown_as[id]] = frame_kind(&node->frame) == KIND_HEADER;
    }
    return is_header;
}

void inverted_tree_init(struct tree_view *callers, const struct tree_view *top_down,
                        const struct tree *source, bool internals) {
    const struct tree *tree = &top_down->tree;
    AUTO_FREE node_id *inverted = NEW(node_id, tree->nodes.count);
    AUTO_FREE bool *is_header = internals ? NULL : find_headers(top_down, source);
    tree_init(&callers->tree);
    for (node_id end = 0; end < tree->nodes.count; end++) {
        rankset *const *ends = tree_node(tree, end)->ends;
        if (!ends[ROLE_LEAD] && !ends[ROLE_OTHER])
            continue;
        for (node_id id = is_header && is_header[end] ? tree_node(tree, end)->parent : end;
             id != ROOT; id = tree_node(tree, id)->parent)
            inverted[end] = tree_child(&callers->tree, inverted[end], &tree_node(tree, id)->frame);
        for (enum role role = 0; role < ROLE_COUNT; role++)
            rankset_join(&tree_node(&callers->tree, inverted[end])->ends[role], ends[role]);
    }
    callers->shown_as = NEW(node_id, source->nodes.count);
    for (node_id id = 0; id < source->nodes.count; id++)
        if (node_ends_stack(tree_node(source, id)))
            callers->shown_as[id] = inverted[top_down->shown_as[id]];
}
