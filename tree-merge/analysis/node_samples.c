#include "tree-merge/analysis/node_samples.h"

// The node and the measures of the report that all stacks through a node of the view count for. One
// that has no more samples than those stacks has no others, so its extremes are theirs.
struct common_origin {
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

static void origin_join(struct common_origin *origin, const struct common_origin *other,
                        const struct tree *source) {
    if (!origin->has_stacks) {
        *origin = *other;
    } else if (other->has_stacks) {
        origin->ancestor = common_ancestor(source, origin->ancestor, other->ancestor);
        origin->function = origin->function == other->function ? origin->function : NULL;
        origin->line = origin->line == other->line ? origin->line : NULL;
    }
}

static void add_stacks(struct node_samples *node_samples, const struct self_samples *self_samples,
                       const node_id *shown_as, const rankset *only,
                       struct common_origin *origins) {
    const struct tree *source = &self_samples->report->tree;
    for (node_id id = source->nodes.count; id-- > 0;) {
        const struct node *node = tree_node(source, id);
        uint64_t samples = self_samples_count(self_samples, id, only, &node_samples->is_estimated);
        node_samples->passing[id] += samples;
        if (id != ROOT)
            node_samples->passing[node->parent] += node_samples->passing[id];
        if (!samples)
            continue;
        struct node_weight *own = &node_samples->of[shown_as[id]];
        own->self += samples;
        own->weight.sum += samples;
        own->weight.max += MIN(samples, node->weight.max);
        origin_join(&origins[shown_as[id]],
                    &(struct common_origin){true, id, self_samples->of[id].function,
                                            self_samples->of[id].line},
                    source);
    }
}

static const struct weight *find_exact_weight(const struct common_origin *origin,
                                              const struct tree *source, uint64_t samples) {
    const struct node *ancestor = tree_node(source, origin->ancestor);
    if (ancestor->weight.sum == samples && node_has_extremes(ancestor))
        return &ancestor->weight;
    if (origin->line && origin->line->weight.sum == samples)
        return &origin->line->weight;
    return origin->function && origin->function->weight.sum == samples ? &origin->function->weight
                                                                       : NULL;
}

// On entry `max` is the sum of the bounds of the node's own stack and of its children.
static void find_extremes(struct node_weight *own, const struct common_origin *origin,
                          const struct tree *source, const rankset *ranks) {
    struct weight *weight = &own->weight;
    const struct weight *exact = find_exact_weight(origin, source, weight->sum);
    own->is_exact = exact || rankset_count(ranks) == 1;
    if (exact) {
        *weight = *exact;
    } else if (own->is_exact) {
        *weight = weight_of(weight->sum, rankset_first(ranks));
    } else {
        weight->max = MIN(weight->max, tree_node(source, origin->ancestor)->weight.max);
        weight->min_rank = weight->max_rank = RANK_LIMIT;
    }
    weight->ranks = rankset_count(ranks);
}

void node_samples_init(struct node_samples *node_samples, const struct self_samples *self_samples,
                       const struct tree *tree, const struct layout *layout,
                       const node_id *shown_as, const rankset *only) {
    *node_samples = (struct node_samples){0};
    if (!self_samples->of)
        return;
    const struct tree *source = &self_samples->report->tree;
    const rankset *profiled = self_samples->report->flags[RANK_PROFILED];
    AUTO_RANKSET rankset *chosen =
        only ? rankset_intersection(profiled, only) : rankset_share(profiled);
    AUTO_FREE struct common_origin *origins = NEW(struct common_origin, layout->count);
    node_samples->of = NEW(struct node_weight, layout->count);
    node_samples->passing = NEW(uint64_t, source->nodes.count);
    node_samples->ranks = MAX(MAX(rankset_count(chosen), rankset_count(layout->of[ROOT].ranks)), 1);
    add_stacks(node_samples, self_samples, shown_as, only, origins);
    for (node_id id = layout->count; id-- > 0;) {
        struct node_weight *own = &node_samples->of[id];
        node_id parent = tree_node(tree, id)->parent;
        find_extremes(own, &origins[id], source, layout->of[id].ranks);
        own->is_exact &= !node_samples->is_estimated;
        if (only || own->weight.ranks < node_samples->ranks) {
            own->weight.min = 0;
            own->weight.min_rank = RANK_LIMIT;
        }
        if (id == ROOT)
            break;
        node_samples->of[parent].weight.sum += own->weight.sum;
        node_samples->of[parent].weight.max += own->weight.max;
        origin_join(&origins[parent], &origins[id], source);
    }
}

void node_samples_release(struct node_samples *node_samples) {
    memory_release(&node_samples->of);
    memory_release(&node_samples->passing);
}

double node_samples_fraction(const struct node_samples *node_samples, uint64_t samples) {
    uint64_t all = node_samples->of[ROOT].weight.sum;
    return all ? (double)MIN(samples, all) / (double)all : 0;
}

struct short_string node_samples_percent(const struct node_samples *node_samples,
                                         uint64_t samples) {
    double percent = 100 * node_samples_fraction(node_samples, samples);
    return node_samples->is_estimated ? short_format("~%.0f%%", percent)
                                      : short_format("%.1f%%", percent);
}

struct short_string node_samples_imbalance(const struct node_samples *node_samples, node_id id) {
    const struct node_weight *own = &node_samples->of[id];
    double percent = 100 * weight_imbalance(&own->weight, node_samples->ranks);
    percent = MAX(0, MIN(percent, 100));
    if (node_samples->ranks < 2 || node_samples->is_estimated || (!own->is_exact && percent >= 99))
        return (struct short_string){""};
    return own->is_exact ? short_format("%.0f%%", percent)
                         : short_format("<%d%%", (int)percent + 1);
}

struct weighted_sibling {
    node_id id;
    const struct node *node;
    double excess;
    uint64_t samples;
};

static int order_siblings(const void *left, const void *right) {
    const struct weighted_sibling *a = left, *b = right;
    int order = ORDER(a->node->parent, b->node->parent);
    order = order ? order : ORDER(b->excess, a->excess);
    order = order ? order : ORDER(b->samples, a->samples);
    return order ? order : frame_order(&a->node->frame, &b->node->frame);
}

void node_samples_sort(const struct node_samples *node_samples, const struct tree *tree,
                       enum ordering ordering, struct layout *layout) {
    AUTO_FREE struct weighted_sibling *all = NEW(struct weighted_sibling, layout->count);
    for (node_id id = 1; id < layout->count; id++) {
        const struct weight *weight = &node_samples->of[id].weight;
        all[id] = (struct weighted_sibling){id, tree_node(tree, id), 0, weight->sum};
        if (ordering == MOST_IMBALANCED_FIRST && !node_samples->is_estimated)
            all[id].excess = (double)weight->max - (double)weight->sum / node_samples->ranks;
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
