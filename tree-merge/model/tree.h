// The prefix tree of stacks. A stack is a path from the root, and its last node holds the ranks
// that have it. The ranks that pass through a node are derived: see struct layout.
#pragma once

#include "common/hash_index.h"
#include "tree-merge/model/frame.h"
#include "tree-merge/model/weight.h"
#include "tree-merge/rankset/rankset.h"

// Each rank has one lead thread: the one that failed, else the main thread or, if that only waits
// for other threads, the one in MPI or the one that it waits for.
enum role { ROLE_LEAD, ROLE_OTHER, ROLE_COUNT };

typedef uint32_t node_id;
enum { ROOT = 0 };

struct node {
    struct frame frame;
    node_id parent; // always lower than the node's own id, except at the root
    uint32_t depth;
    bool has_failure;          // a rank has failed in this very frame; set by report_tidy
    rankset *ends[ROLE_COUNT]; // the ranks with a thread whose stack ends here
    struct weight weight;      // in a profile: the samples in this frame and in what it calls
};

// Whether the stack of some thread ends at the node.
static inline bool node_ends_stack(const struct node *node) {
    return node->ends[ROLE_LEAD] || node->ends[ROLE_OTHER];
}
// Whether that is so, but of no lead thread.
static inline bool node_ends_only_others(const struct node *node) {
    return node->ends[ROLE_OTHER] && !node->ends[ROLE_LEAD];
}

struct tree {
    ARRAY(struct node) nodes;
    struct hash_index by_frame;
};

void tree_init(struct tree *tree);
void tree_release(struct tree *tree);

static inline struct node *tree_node(const struct tree *tree, node_id id) {
    return &tree->nodes.items[id];
}

// Whether the nodes have weights. A profile that was too short for any sample has none.
static inline bool tree_has_samples(const struct tree *tree) {
    return tree_node(tree, ROOT)->weight.sum != 0;
}

// Finds or makes the child of `parent` for a frame.
node_id tree_child(struct tree *tree, node_id parent, const struct frame *frame);
// Finds or makes the path of `count` frames, outermost first, and returns its last node.
node_id tree_path(struct tree *tree, const struct frame *frames, size_t count);
// The frames from below the root to `id`; there are as many as its depth. The caller frees them.
struct frame *tree_frames(const struct tree *tree, node_id id);

// Ranks that are yet to be added to a tree's nodes: joining many sets at once takes linear time,
// and one by one it does not. Starts as {0}. The nodes lack these ranks until tree_flush_ends.
struct pending_unions {
    ARRAY(struct pending_end) ends;
};
void tree_add_ends(struct tree *tree, struct pending_unions *pending, node_id id, enum role role,
                   const rankset *ranks);
void tree_flush_ends(struct tree *tree, struct pending_unions *pending);

// Adds every stack of `other`. Returns where each of its nodes went; the caller frees that.
node_id *tree_merge(struct tree *tree, const struct tree *other);
node_id *tree_merge_deferred(struct tree *tree, struct pending_unions *pending,
                             const struct tree *other);
// For files that give only the ranks passing through each node, held in ends[ROLE_LEAD]: keeps
// those that go no deeper, and picks a lead thread for each rank.
void tree_find_ends(struct tree *tree);
// The ranks that have a stack.
rankset *tree_ranks(const struct tree *tree);

// A tree arranged for reading. It does not depend on the order in which stacks were added.
// Siblings come rarest first, after any that hold ranks of `first` and before those of other
// threads only.
struct layout {
    size_t count;
    node_id *order; // every node, each before its children
    struct layout_node {
        uint32_t position; // in `order`
        uint32_t size;     // of its subtree, itself included
        rankset *ranks;    // all that pass through it
        bool has_lead;     // some of them do so with their lead thread
    } * of;                // by node id
};
void layout_init(struct layout *layout, const struct tree *tree, const rankset *first);
void layout_release(struct layout *layout);

// These take the layout's own tree, and any node but its root.
static inline bool layout_is_only_child(const struct layout *layout, const struct tree *tree,
                                        node_id id) {
    return layout->of[id].size + 1 == layout->of[tree_node(tree, id)->parent].size;
}
bool layout_has_next_sibling(const struct layout *layout, const struct tree *tree, node_id id);
// Whether the node has siblings or other ranks than its parent, so that its ranks must be shown.
bool layout_starts_branch(const struct layout *layout, const struct tree *tree, node_id id);
