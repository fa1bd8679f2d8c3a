#include "tree-merge/model/tree.h"

#include "tree-merge/model/intern.h"

void tree_init(struct tree *tree) {
    *tree = (struct tree){0};
    ARRAY_ADD(tree->nodes)->frame.function = intern("/");
}

void tree_release(struct tree *tree) {
    ARRAY_EACH (node, tree->nodes)
        for (enum role role = 0; role < ROLE_COUNT; role++)
            rankset_release(&node->ends[role]);
    free(tree->nodes.items);
    hash_index_release(&tree->by_frame);
    *tree = (struct tree){0};
}

node_id tree_child(struct tree *tree, node_id parent, const struct frame *frame) {
    uint64_t hash = hash_mix(frame_hash(frame), parent);
    for (size_t cursor = 0, id; hash_index_next(&tree->by_frame, hash, &cursor, &id);) {
        struct node *node = tree_node(tree, id);
        if (node->parent == parent && frame_order(&node->frame, frame) == 0) {
            frame_merge(&node->frame, frame);
            return id;
        }
    }
    struct node child = {
        .frame = *frame, .parent = parent, .depth = tree_node(tree, parent)->depth + 1};
    hash_index_add(&tree->by_frame, hash, tree->nodes.count);
    *ARRAY_ADD(tree->nodes) = child;
    return tree->nodes.count - 1;
}

node_id tree_path(struct tree *tree, const struct frame *frames, size_t count) {
    node_id id = ROOT;
    for (size_t i = 0; i < count; i++)
        id = tree_child(tree, id, &frames[i]);
    return id;
}

struct frame *tree_frames(const struct tree *tree, node_id id) {
    struct frame *frames = NEW(struct frame, tree_node(tree, id)->depth);
    for (; id != ROOT; id = tree_node(tree, id)->parent)
        frames[tree_node(tree, id)->depth - 1] = tree_node(tree, id)->frame;
    return frames;
}

struct pending_end {
    uint64_t place; // the node and the role
    rankset *ranks;
};

void tree_add_ends(struct tree *tree, struct pending_unions *pending, node_id id, enum role role,
                   const rankset *ranks) {
    rankset **ends = &tree_node(tree, id)->ends[role];
    if (ranks && *ends)
        *ARRAY_ADD(pending->ends) =
            (struct pending_end){(uint64_t)id * ROLE_COUNT + role, rankset_share(ranks)};
    else if (ranks)
        *ends = rankset_share(ranks);
}

static int order_pending(const void *a, const void *b) {
    return ORDER(((const struct pending_end *)a)->place, ((const struct pending_end *)b)->place);
}

void tree_flush_ends(struct tree *tree, struct pending_unions *pending) {
    ARRAY_SORT(pending->ends, order_pending);
    AUTO_FREE rankset **sets = NEW(rankset *, pending->ends.count + 1);
    for (size_t i = 0; i < pending->ends.count;) {
        uint64_t place = pending->ends.items[i].place;
        rankset **ends = &tree_node(tree, place / ROLE_COUNT)->ends[place % ROLE_COUNT];
        size_t count = 0;
        sets[count++] = *ends;
        while (i < pending->ends.count && pending->ends.items[i].place == place)
            sets[count++] = pending->ends.items[i++].ranks;
        *ends = rankset_union(sets, count);
        while (count)
            rankset_release(&sets[--count]);
    }
    free(pending->ends.items);
    *pending = (struct pending_unions){0};
}

node_id *tree_merge(struct tree *tree, const struct tree *other) {
    struct pending_unions pending = {0};
    node_id *moved = tree_merge_deferred(tree, &pending, other);
    tree_flush_ends(tree, &pending);
    return moved;
}

node_id *tree_merge_deferred(struct tree *tree, struct pending_unions *pending,
                             const struct tree *other) {
    node_id *moved = NEW(node_id, other->nodes.count);
    for (node_id id = 0; id < other->nodes.count; id++) {
        const struct node *node = tree_node(other, id);
        if (id != ROOT)
            moved[id] = tree_child(tree, moved[node->parent], &node->frame);
        weight_merge(&tree_node(tree, moved[id])->weight, &node->weight);
        for (enum role role = 0; role < ROLE_COUNT; role++)
            tree_add_ends(tree, pending, moved[id], role, node->ends[role]);
    }
    return moved;
}

void tree_find_ends(struct tree *tree) {
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, tree, NULL);
    AUTO_FREE bool *under_main = NEW(bool, layout.count);
    AUTO_FREE rankset **below = NEW(rankset *, layout.count);
    ARRAY(rankset *) in_main = {0};
    for (node_id id = 0; id < layout.count; id++) {
        struct node *node = tree_node(tree, id);
        const struct layout_node *placed = &layout.of[id];
        size_t children = 0;
        for (uint32_t at = placed->position + 1; at < placed->position + placed->size;
             at += layout.of[layout.order[at]].size)
            below[children++] = layout.of[layout.order[at]].ranks;
        AUTO_RANKSET rankset *deeper = rankset_union(below, children);
        rankset_remove(&node->ends[ROLE_LEAD], deeper);
        bool is_main = node->frame.function && text_among(node->frame.function, "main MAIN__");
        under_main[id] = is_main || under_main[node->parent];
        if (is_main)
            *ARRAY_ADD(in_main) = placed->ranks;
    }
    AUTO_RANKSET rankset *with_main = rankset_union(in_main.items, in_main.count);
    free(in_main.items);
    for (node_id id = 0; id < layout.count; id++) {
        rankset **ends = tree_node(tree, id)->ends;
        if (!under_main[id]) {
            ends[ROLE_OTHER] = rankset_intersection(ends[ROLE_LEAD], with_main);
            rankset_remove(&ends[ROLE_LEAD], ends[ROLE_OTHER]);
        }
    }
}

rankset *tree_ranks(const struct tree *tree) {
    ARRAY(rankset *) sets = {0};
    ARRAY_EACH (node, tree->nodes)
        for (enum role role = 0; role < ROLE_COUNT; role++)
            if (node->ends[role])
                *ARRAY_ADD(sets) = node->ends[role];
    rankset *ranks = rankset_union(sets.items, sets.count);
    free(sets.items);
    return ranks;
}

struct layout_sibling {
    node_id id;
    bool has_lead, is_preferred;
    const rankset *ranks;
    const struct frame *frame;
};

static int order_siblings(const void *left, const void *right) {
    const struct layout_sibling *a = left, *b = right;
    int order = ORDER(b->has_lead, a->has_lead);
    order = order ? order : ORDER(b->is_preferred, a->is_preferred);
    order = order ? order : ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : frame_order(a->frame, b->frame);
}

// Gives a node its ranks and size, and its children their positions relative to it.
static void place_children(struct layout *layout, const struct tree *tree, node_id id,
                           struct layout_sibling *children, size_t count) {
    if (count > 1)
        qsort(children, count, sizeof *children, order_siblings);
    AUTO_FREE rankset **sets = NEW(rankset *, count + ROLE_COUNT);
    struct layout_node *placed = &layout->of[id];
    placed->size = 1;
    placed->has_lead = tree_node(tree, id)->ends[ROLE_LEAD] != NULL;
    for (size_t i = 0; i < count; i++) {
        struct layout_node *child = &layout->of[children[i].id];
        child->position = placed->size;
        placed->size += child->size;
        placed->has_lead |= child->has_lead;
        sets[i] = child->ranks;
    }
    for (enum role role = 0; role < ROLE_COUNT; role++)
        sets[count + role] = tree_node(tree, id)->ends[role];
    placed->ranks = rankset_union(sets, count + ROLE_COUNT);
}

void layout_init(struct layout *layout, const struct tree *tree, const rankset *first) {
    size_t count = tree->nodes.count;
    *layout = (struct layout){count, NEW(node_id, count), NEW(struct layout_node, count)};
    AUTO_FREE node_id *child = NEW(node_id, count);
    AUTO_FREE node_id *next = NEW(node_id, count);
    AUTO_FREE struct layout_sibling *siblings = NEW(struct layout_sibling, count);
    // Children have higher ids than their parents, so a backward pass sees them first.
    for (node_id id = count; id-- > 0;) {
        size_t found = 0;
        for (node_id at = child[id]; at != ROOT; at = next[at]) {
            const rankset *ranks = layout->of[at].ranks;
            bool is_preferred = (next[at] != ROOT || found) && rankset_meets(ranks, first);
            siblings[found++] = (struct layout_sibling){at, layout->of[at].has_lead, is_preferred,
                                                        ranks, &tree_node(tree, at)->frame};
        }
        place_children(layout, tree, id, siblings, found);
        next[id] = child[tree_node(tree, id)->parent];
        child[tree_node(tree, id)->parent] = id;
    }
    for (node_id id = 1; id < count; id++) {
        layout->of[id].position += layout->of[tree_node(tree, id)->parent].position;
        layout->order[layout->of[id].position] = id;
    }
}

void layout_release(struct layout *layout) {
    for (size_t i = 0; i < layout->count; i++)
        rankset_release(&layout->of[i].ranks);
    free(layout->order);
    free(layout->of);
    *layout = (struct layout){0};
}

bool layout_has_next_sibling(const struct layout *layout, const struct tree *tree, node_id id) {
    const struct layout_node *own = &layout->of[id],
                             *parent = &layout->of[tree_node(tree, id)->parent];
    return own->position + own->size < parent->position + parent->size;
}

// A child's ranks are among its parent's, so their number tells whether they are the same.
bool layout_starts_branch(const struct layout *layout, const struct tree *tree, node_id id) {
    node_id parent = tree_node(tree, id)->parent;
    return parent == ROOT || !layout_is_only_child(layout, tree, id) ||
           rankset_count(layout->of[id].ranks) != rankset_count(layout->of[parent].ranks);
}
