// A hash index over the items of an array that the caller keeps.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts as {0}.
struct lookup {
    struct lookup_cell *cells;
    size_t count, capacity;
};

void lookup_add(struct lookup *lookup, uint64_t hash, size_t item);
// Steps through the items that were added with `hash`, and perhaps others: the caller compares.
// `*cursor` starts at 0.
bool lookup_next(const struct lookup *lookup, uint64_t hash, size_t *cursor, size_t *item);
void lookup_release(struct lookup *lookup);

// Folds `value` into a hash.
static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}
