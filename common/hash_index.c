#include "common/hash_index.h"

#include "common/memory.h"

struct hash_index_cell {
    uint32_t hash;
    uint32_t item_plus_one; // 0 marks a free cell
};

static void place(struct hash_index *hash_index, struct hash_index_cell cell) {
    size_t at = cell.hash;
    while (hash_index->cells[at & (hash_index->capacity - 1)].item_plus_one)
        at++;
    hash_index->cells[at & (hash_index->capacity - 1)] = cell;
}

void hash_index_add(struct hash_index *hash_index, uint64_t hash, size_t item) {
    if (2 * ++hash_index->count > hash_index->capacity) {
        struct hash_index old = *hash_index;
        hash_index->capacity = MAX(2 * old.capacity, 16);
        hash_index->cells = NEW(struct hash_index_cell, hash_index->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.cells[i].item_plus_one)
                place(hash_index, old.cells[i]);
        free(old.cells);
    }
    place(hash_index, (struct hash_index_cell){(uint32_t)hash, (uint32_t)item + 1});
}

bool hash_index_next(const struct hash_index *hash_index, uint64_t hash, size_t *cursor,
                     size_t *item) {
    while (hash_index->capacity) {
        struct hash_index_cell cell =
            hash_index->cells[(hash + (*cursor)++) & (hash_index->capacity - 1)];
        if (!cell.item_plus_one)
            break;
        if (cell.hash == (uint32_t)hash) {
            *item = cell.item_plus_one - 1;
            return true;
        }
    }
    return false;
}

void hash_index_release(struct hash_index *hash_index) {
    free(hash_index->cells);
    *hash_index = (struct hash_index){0};
}
