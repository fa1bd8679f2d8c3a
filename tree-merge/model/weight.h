// An amount that each rank has: its sum, and its extremes with the ranks that have them.
#pragma once

#include <stdint.h>

struct weight {
    uint64_t sum, min, max;
    uint32_t min_rank, max_rank; // the lowest of those that tie; RANK_LIMIT if not known
    uint32_t ranks;              // how many have any
};

static inline struct weight weight_of(uint64_t amount, uint32_t rank) {
    return (struct weight){amount, amount, amount, rank, rank, 1};
}

// For weights of different ranks.
static inline void weight_merge(struct weight *weight, const struct weight *other) {
    if (!other->ranks)
        return;
    if (!weight->ranks || other->min < weight->min ||
        (other->min == weight->min && other->min_rank < weight->min_rank)) {
        weight->min = other->min;
        weight->min_rank = other->min_rank;
    }
    if (!weight->ranks || other->max > weight->max ||
        (other->max == weight->max && other->max_rank < weight->max_rank)) {
        weight->max = other->max;
        weight->max_rank = other->max_rank;
    }
    weight->sum += other->sum;
    weight->ranks += other->ranks;
}

// CrayPat's (max - mean) / max * N / (N - 1): 0 if all N ranks have the same, 1 if one has it all.
static inline double weight_imbalance(const struct weight *weight, uint32_t ranks) {
    if (ranks < 2 || !weight->max)
        return 0;
    return (1 - (double)weight->sum / ranks / (double)weight->max) * ranks / (ranks - 1);
}
