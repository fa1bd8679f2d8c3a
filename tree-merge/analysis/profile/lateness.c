#include "tree-merge/analysis/profile/lateness.h"

static int order_ranks(const void *a, const void *b) {
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct lateness lateness_of(const struct profile *profile, const struct measure *call) {
    ARRAY(uint32_t) last = {0};
    double total = 0, waiting = 0;
    ARRAY_EACH (measure, profile->measures) {
        const struct weight *weight = &measure->weight;
        if (measure->kind != MEASURE_INSTANCE || weight->ranks != measure->count ||
            (call && (call->name != measure->name || call->place != measure->place)))
            continue;
        total += (double)weight->sum;
        waiting += (double)weight->sum - (double)weight->min * weight->ranks;
        *ARRAY_ADD(last) = weight->min_rank;
    }
    ARRAY_SORT(last, order_ranks);
    struct lateness lateness = {.instances = last.count,
                                .waiting = total > 0 ? waiting / total : 0};
    for (size_t i = 0, run = 0, longest = 0; i < last.count; i++) {
        run = i && last.items[i] == last.items[i - 1] ? run + 1 : 1;
        if (run > longest) {
            longest = run;
            lateness.rank = last.items[i];
            lateness.how_often = (double)run / (double)last.count;
        }
    }
    free(last.items);
    return lateness;
}
