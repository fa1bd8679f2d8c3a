// The samples of a profile, stack by stack. A report counts those in and under each frame, which
// cannot be added up once frames are merged; those of whole stacks can.
#pragma once

#include "tree-merge/model/report.h"

#define SAMPLES_UNKNOWN UINT64_MAX

struct self_samples {
    const struct report *report;
    struct stack_samples {
        uint64_t samples; // of the stack that ends at this node
        // Of these, the ones of the node's `max_rank` and `min_rank`, or SAMPLES_UNKNOWN.
        uint64_t of_max_rank, of_min_rank;
        // The measures that count them too, or NULL.
        const struct measure *function, *line;
    } * of; // by node of the report's tree; NULL unless that has samples
};

void self_samples_init(struct self_samples *self_samples, const struct report *report);
void self_samples_release(struct self_samples *self_samples);

// The samples that some ranks, or with NULL all, have in the stack that ends at `id`. A report
// names only the ranks with the most and the fewest, so the others get equal parts. If the result
// rests on that, `*estimated` is set.
uint64_t self_samples_count(const struct self_samples *self_samples, node_id id,
                            const rankset *only, bool *estimated);

// Where nodes were merged for good, `min` and `max` are only bounds, and `min_rank` is not known.
static inline bool node_has_extremes(const struct node *node) {
    return node->weight.ranks && node->weight.min_rank < RANK_LIMIT;
}
