#include "common/hash_index.h"

#include "common/memory.h"

struct lookup_cell {
    uint32_t hash;
    uint32_t item_plus_one; // 0 marks a free cell
};

static void place(struct lookup *lookup, struct lookup_cell cell) {
    size_t at = cell.hash;
    while (lookup->cells[at & (lookup->capacity - 1)].item_plus_one)
        at++;
    lookup->cells[at & (lookup->capacity - 1)] = cell;
}

void lookup_add(struct lookup *lookup, uint64_t hash, size_t item) {
    if (2 * ++lookup->count > lookup->capacity) {
        struct lookup old = *lookup;
        lookup->capacity = MAX(2 * old.capacity, 16);
        lookup->cells = NEW(struct lookup_cell, lookup->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.cells[i].item_plus_one)
                place(lookup, old.cells[i]);
        free(old.cells);
    }
    place(lookup, (struct lookup_cell){(uint32_t)hash, (uint32_t)item + 1});
}

bool lookup_next(const struct lookup *lookup, uint64_t hash, size_t *cursor, size_t *item) {
    while (lookup->capacity) {
        struct lookup_cell cell = lookup->cells[(hash + (*cursor)++) & (lookup->capacity - 1)];
        if (!cell.item_plus_one)
            break;
        if (cell.hash == (uint32_t)hash) {
            *item = cell.item_plus_one - 1;
            return true;
        }
    }
    return false;
}

void lookup_release(struct lookup *lookup) {
    free(lookup->cells);
    *lookup = (struct lookup){0};
}
