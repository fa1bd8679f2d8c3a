#include "tree-merge/analysis/self_samples.h"

#include "tree-merge/model/intern.h"
#include "tree-merge/model/tree_view.h"

static uint64_t hash_measure(const struct measure *measure) {
    return hash_mix(hash_mix(hash_mix(measure->kind, measure->area), (uintptr_t)measure->name),
                    (uintptr_t)measure->place);
}

static const struct measure *find_measure(const struct profile *profile,
                                          const struct hash_index *index,
                                          const struct measure *key) {
    for (size_t cursor = 0, at; hash_index_next(index, hash_measure(key), &cursor, &at);) {
        const struct measure *measure = &profile->measures.items[at];
        if (measure->kind == key->kind && measure->area == key->area &&
            measure->name == key->name && measure->place == key->place)
            return measure;
    }
    return NULL;
}

static void link_measures(struct self_samples *self_samples, const struct hash_index *index,
                          node_id id) {
    const struct report *report = self_samples->report;
    struct measure key = measure_of_stack(&report->tree, id);
    if (key.place)
        self_samples->of[id].line = find_measure(&report->profile, index, &key);
    key.kind = MEASURE_FUNCTION;
    key.place = NULL;
    self_samples->of[id].function = find_measure(&report->profile, index, &key);
}

// In and under a node.
static uint64_t samples_of_rank(const struct node *node, uint32_t rank) {
    const struct weight *weight = &node->weight;
    if (!node_has_extremes(node))
        return SAMPLES_UNKNOWN;
    if (rank == weight->max_rank || rank == weight->min_rank)
        return rank == weight->max_rank ? weight->max : weight->min;
    return weight->sum == weight->max ? 0 : SAMPLES_UNKNOWN;
}

static void deduct(uint64_t *samples, uint64_t part) {
    bool is_known = *samples != SAMPLES_UNKNOWN && part != SAMPLES_UNKNOWN;
    *samples = is_known ? *samples - MIN(*samples, part) : SAMPLES_UNKNOWN;
}

// What a node has is taken from its parent, which comes before it.
static void enter_node(struct self_samples *self_samples, node_id id) {
    const struct node *node = tree_node(&self_samples->report->tree, id);
    const struct weight *caller = &tree_node(&self_samples->report->tree, node->parent)->weight;
    struct stack_samples *above = &self_samples->of[node->parent];
    deduct(&above->samples, node->weight.sum);
    deduct(&above->of_max_rank, samples_of_rank(node, caller->max_rank));
    deduct(&above->of_min_rank, samples_of_rank(node, caller->min_rank));
    self_samples->of[id] =
        (struct stack_samples){.samples = node->ends[ROLE_LEAD] ? node->weight.sum : 0,
                               .of_max_rank = samples_of_rank(node, node->weight.max_rank),
                               .of_min_rank = samples_of_rank(node, node->weight.min_rank)};
}

void self_samples_init(struct self_samples *self_samples, const struct report *report) {
    const struct tree *tree = &report->tree;
    *self_samples = (struct self_samples){.report = report};
    if (!tree_has_samples(tree))
        return;
    self_samples->of = NEW(struct stack_samples, tree->nodes.count);
    for (node_id id = 0; id < tree->nodes.count; id++)
        enter_node(self_samples, id);
    AUTO(hash_index_release) struct hash_index index = {0};
    ARRAY_EACH (measure, report->profile.measures)
        if (measure->kind == MEASURE_FUNCTION || measure->kind == MEASURE_LINE)
            hash_index_add(&index, hash_measure(measure), measure - report->profile.measures.items);
    for (node_id id = 0; index.count && id < tree->nodes.count; id++)
        if (self_samples->of[id].samples)
            link_measures(self_samples, &index, id);
}

void self_samples_release(struct self_samples *self_samples) {
    memory_release(&self_samples->of);
}

// A stack's samples while they are divided among its ranks, of which a filter has chosen some.
struct allotment {
    uint64_t left, of_chosen;
    uint32_t ranks, chosen; // that are yet to get theirs
};

static void allot(struct allotment *allotment, uint64_t samples, bool is_chosen) {
    samples = MIN(samples, allotment->left);
    allotment->left -= samples;
    allotment->of_chosen += is_chosen ? samples : 0;
    allotment->ranks--;
    allotment->chosen -= is_chosen;
}

uint64_t self_samples_count(const struct self_samples *self_samples, node_id id,
                            const rankset *only, bool *estimated) {
    const struct node *node = tree_node(&self_samples->report->tree, id);
    const struct weight *weight = &node->weight;
    const rankset *ranks = node->ends[ROLE_LEAD];
    if (!only || !self_samples->of[id].samples)
        return self_samples->of[id].samples;
    AUTO_RANKSET rankset *chosen = rankset_intersection(ranks, only);
    struct allotment allotment = {self_samples->of[id].samples, 0, rankset_count(ranks),
                                  rankset_count(chosen)};
    const struct stack_samples *entry = &self_samples->of[id];
    if (entry->of_max_rank != SAMPLES_UNKNOWN && rankset_has(ranks, weight->max_rank))
        allot(&allotment, entry->of_max_rank, rankset_has(chosen, weight->max_rank));
    if (entry->of_min_rank != SAMPLES_UNKNOWN && weight->min_rank != weight->max_rank &&
        rankset_has(ranks, weight->min_rank))
        allot(&allotment, entry->of_min_rank, rankset_has(chosen, weight->min_rank));
    // Equal parts are right if they are the most or the least that a rank can have.
    uint64_t least = entry->samples == weight->sum ? MAX(weight->min, 1) : 1;
    bool is_even = allotment.left == allotment.ranks * weight->max ||
                   allotment.left == allotment.ranks * least;
    if (!allotment.ranks || !allotment.chosen || allotment.chosen == allotment.ranks)
        return allotment.of_chosen + (allotment.chosen ? allotment.left : 0);
    *estimated |= !is_even;
    return allotment.of_chosen +
           (allotment.left / allotment.ranks * allotment.chosen +
            (allotment.left % allotment.ranks * allotment.chosen + allotment.ranks / 2) /
                allotment.ranks);
}
