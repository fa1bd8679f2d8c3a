// The samples of a profile in a tree that was made from the report's: a view, an inverted view, or
// the same stacks with better names. Sums carry over to any such tree. The extremes over ranks do
// only where a node has just the stacks of one node or measure of the report; elsewhere there is a
// bound.
#pragma once

#include "tree-merge/analysis/self_samples.h"

struct node_samples {
    struct node_weight {
        // In and under the node. Unless `is_exact`, `max` is an upper bound, `min` is 0, and their
        // ranks are not known. Under a filter the minimum is never known.
        struct weight weight;
        uint64_t self; // of the stack that ends here
        bool is_exact;
    } * of;            // by node; NULL unless the report has samples
    uint64_t *passing; // by node of the report's tree: the chosen ranks' samples in and under it
    uint32_t ranks;    // over which means are taken
    bool is_estimated; // a filter parts ranks whose samples the report has only together
};

// `shown_as` has, for each node of the report's tree, where a stack that ends there ends in `tree`.
void node_samples_init(struct node_samples *node_samples, const struct self_samples *self_samples,
                       const struct tree *tree, const struct layout *layout,
                       const node_id *shown_as, const rankset *only);
void node_samples_release(struct node_samples *node_samples);

// Of all the samples of the chosen ranks, from 0 to 1.
double node_samples_fraction(const struct node_samples *node_samples, uint64_t samples);
// "70.1%", or "~70%" for an estimate.
struct short_string node_samples_percent(const struct node_samples *node_samples, uint64_t samples);
// "12%", "<12%" for a bound, or empty where there is one rank or nothing can be said.
struct short_string node_samples_imbalance(const struct node_samples *node_samples, node_id id);

// The most imbalanced is that whose slowest rank is furthest above the mean, in time. By ratio,
// every frame that was sampled once would come first.
enum ordering { HEAVIEST_FIRST, MOST_IMBALANCED_FIRST };
// Puts the siblings of a layout in that order.
void node_samples_sort(const struct node_samples *node_samples, const struct tree *tree,
                       enum ordering ordering, struct layout *layout);
