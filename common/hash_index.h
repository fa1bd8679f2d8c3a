// A hash index over the items of an array that the caller keeps.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts as {0}.
struct hash_index {
    struct hash_index_cell *cells;
    size_t count, capacity;
};

void hash_index_add(struct hash_index *hash_index, uint64_t hash, size_t item);
// Steps through the items that were added with `hash`, and perhaps others: the caller compares.
// `*cursor` starts at 0.
bool hash_index_next(const struct hash_index *hash_index, uint64_t hash, size_t *cursor,
                     size_t *item);
void hash_index_release(struct hash_index *hash_index);

// Folds `value` into a hash.
static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}
