#include "tree-merge/analysis/node_samples.h"

// What all the stacks through a node have in common in the report. If that has no more samples
// than they have, it has no other stacks, and its extremes are theirs.
struct kinship {
    bool has_stacks;
    node_id ancestor;
    const struct measure *function, *line;
};

static node_id common_ancestor(const struct tree *tree, node_id a, node_id b) {
    while (a != b)
        if (a > b)
            a = tree_node(tree, a)->parent;
        else
            b = tree_node(tree, b)->parent;
    return a;
}

static void kinship_join(struct kinship *kin, const struct kinship *other,
                         const struct tree *source) {
    if (!kin->has_stacks) {
        *kin = *other;
    } else if (other->has_stacks) {
        kin->ancestor = common_ancestor(source, kin->ancestor, other->ancestor);
        kin->function = kin->function == other->function ? kin->function : NULL;
        kin->line = kin->line == other->line ? kin->line : NULL;
    }
}

static void add_stacks(struct node_samples *shares, const struct self_samples *self_samples,
                       const node_id *lands, const rankset *only, struct kinship *kin) {
    const struct tree *source = &self_samples->report->tree;
    for (node_id id = source->nodes.count; id-- > 0;) {
        const struct node *node = tree_node(source, id);
        uint64_t samples = self_samples_samples(self_samples, id, only, &shares->is_estimated);
        shares->passing[id] += samples;
        if (id != ROOT)
            shares->passing[node->parent] += shares->passing[id];
        if (!samples)
            continue;
        struct share *share = &shares->of[lands[id]];
        share->self += samples;
        share->weight.sum += samples;
        share->weight.max += MIN(samples, node->weight.max);
        kinship_join(
            &kin[lands[id]],
            &(struct kinship){true, id, self_samples->of[id].function, self_samples->of[id].line},
            source);
    }
}

static const struct weight *find_twin(const struct kinship *kin, const struct tree *source,
                                      uint64_t samples) {
    const struct node *ancestor = tree_node(source, kin->ancestor);
    if (ancestor->weight.sum == samples && node_has_extremes(ancestor))
        return &ancestor->weight;
    if (kin->line && kin->line->weight.sum == samples)
        return &kin->line->weight;
    return kin->function && kin->function->weight.sum == samples ? &kin->function->weight : NULL;
}

// On entry `max` is the sum of the bounds of the node's own stack and of its children.
static void settle(struct share *share, const struct kinship *kin, const struct tree *source,
                   const rankset *ranks) {
    struct weight *weight = &share->weight;
    const struct weight *twin = find_twin(kin, source, weight->sum);
    share->is_exact = twin || rankset_count(ranks) == 1;
    if (twin) {
        *weight = *twin;
    } else if (share->is_exact) {
        *weight = weight_of(weight->sum, rankset_first(ranks));
    } else {
        weight->max = MIN(weight->max, tree_node(source, kin->ancestor)->weight.max);
        weight->min_rank = weight->max_rank = RANK_LIMIT;
    }
    weight->ranks = rankset_count(ranks);
}

void node_samples_init(struct node_samples *shares, const struct self_samples *self_samples,
                       const struct tree *tree, const struct layout *layout, const node_id *lands,
                       const rankset *only) {
    *shares = (struct node_samples){0};
    if (!self_samples->of)
        return;
    const struct tree *source = &self_samples->report->tree;
    const rankset *profiled = self_samples->report->flags[RANK_PROFILED];
    AUTO_RANKSET rankset *chosen =
        only ? rankset_intersection(profiled, only) : rankset_share(profiled);
    AUTO_FREE struct kinship *kin = NEW(struct kinship, layout->count);
    shares->of = NEW(struct share, layout->count);
    shares->passing = NEW(uint64_t, source->nodes.count);
    shares->ranks = MAX(MAX(rankset_count(chosen), rankset_count(layout->of[ROOT].ranks)), 1);
    add_stacks(shares, self_samples, lands, only, kin);
    for (node_id id = layout->count; id-- > 0;) {
        struct share *share = &shares->of[id];
        node_id parent = tree_node(tree, id)->parent;
        settle(share, &kin[id], source, layout->of[id].ranks);
        share->is_exact &= !shares->is_estimated;
        if (only || share->weight.ranks < shares->ranks) {
            share->weight.min = 0;
            share->weight.min_rank = RANK_LIMIT;
        }
        if (id == ROOT)
            break;
        shares->of[parent].weight.sum += share->weight.sum;
        shares->of[parent].weight.max += share->weight.max;
        kinship_join(&kin[parent], &kin[id], source);
    }
}

void node_samples_release(struct node_samples *shares) {
    memory_release(&shares->of);
    memory_release(&shares->passing);
}

double node_samples_fraction(const struct node_samples *shares, uint64_t samples) {
    uint64_t all = shares->of[ROOT].weight.sum;
    return all ? (double)MIN(samples, all) / (double)all : 0;
}

struct short_string node_samples_percent(const struct node_samples *shares, uint64_t samples) {
    double percent = 100 * node_samples_fraction(shares, samples);
    return shares->is_estimated ? short_format("~%.0f%%", percent)
                                : short_format("%.1f%%", percent);
}

struct short_string node_samples_imbalance(const struct node_samples *shares, node_id id) {
    const struct share *share = &shares->of[id];
    double percent = 100 * weight_imbalance(&share->weight, shares->ranks);
    percent = MAX(0, MIN(percent, 100));
    if (shares->ranks < 2 || shares->is_estimated || (!share->is_exact && percent >= 99))
        return (struct short_string){""};
    return share->is_exact ? short_format("%.0f%%", percent)
                           : short_format("<%d%%", (int)percent + 1);
}

struct sibling {
    node_id id;
    const struct node *node;
    double excess;
    uint64_t samples;
};

static int order_siblings(const void *left, const void *right) {
    const struct sibling *a = left, *b = right;
    int order = ORDER(a->node->parent, b->node->parent);
    order = order ? order : ORDER(b->excess, a->excess);
    order = order ? order : ORDER(b->samples, a->samples);
    return order ? order : frame_order(&a->node->frame, &b->node->frame);
}

void node_samples_sort(const struct node_samples *shares, const struct tree *tree,
                       enum ordering ordering, struct layout *layout) {
    AUTO_FREE struct sibling *all = NEW(struct sibling, layout->count);
    for (node_id id = 1; id < layout->count; id++) {
        const struct weight *weight = &shares->of[id].weight;
        all[id] = (struct sibling){id, tree_node(tree, id), 0, weight->sum};
        if (ordering == MOST_IMBALANCED_FIRST && !shares->is_estimated)
            all[id].excess = (double)weight->max - (double)weight->sum / shares->ranks;
    }
    qsort(all + 1, layout->count - 1, sizeof *all, order_siblings);
    // A parent has a lower id than its children, so it is placed before they are.
    for (uint32_t i = 1, position = 0; i < layout->count; i++) {
        node_id parent = all[i].node->parent;
        if (i == 1 || parent != all[i - 1].node->parent)
            position = layout->of[parent].position + 1;
        layout->of[all[i].id].position = position;
        layout->order[position] = all[i].id;
        position += layout->of[all[i].id].size;
    }
}
