#include "gather/python/dict.h"

#include "common/memory.h"
#include "gather/python/objects.h"

// The items follow a hash table of their numbers, each as wide as the table's size needs.
static uint64_t index_size(struct python_reader *reader, uint64_t keys) {
    const struct python_layout *layout = reader->layout;
    if (layout->dict.log2_index_bytes)
        return 1ULL << (python_read_byte(reader, keys + layout->dict.log2_index_bytes) & 63);
    uint64_t slots = python_read_word(reader, keys + layout->dict.slots);
    return slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
}

struct python_dict_cursor python_dict_start(struct python_reader *reader, uint64_t dict) {
    enum { ITEM_LIMIT = 1 << 16, GENERAL_KEYS = 0 };
    const struct python_layout *layout = reader->layout;
    if (!python_expect(reader, python_is(reader, dict, PYTHON_DICT)) ||
        python_read_word(reader, dict + layout->dict.values))
        return (struct python_dict_cursor){0};
    uint64_t keys = python_read_word(reader, dict + layout->dict.keys);
    bool has_hashes =
        !layout->dict.kind || python_read_byte(reader, keys + layout->dict.kind) == GENERAL_KEYS;
    uint64_t hash_size = has_hashes ? sizeof(uint64_t) : 0;
    uint64_t count = python_read_word(reader, keys + layout->dict.count);
    return (struct python_dict_cursor){.next_key = keys + layout->dict.indices +
                                                   index_size(reader, keys) + hash_size,
                                       .left = MIN(count, ITEM_LIMIT),
                                       .stride = hash_size + 2 * sizeof(uint64_t)};
}

bool python_dict_next(struct python_reader *reader, struct python_dict_cursor *cursor) {
    while (cursor->left && !reader->failed) {
        cursor->key = python_read_word(reader, cursor->next_key);
        cursor->value = python_read_word(reader, cursor->next_key + sizeof(uint64_t));
        cursor->next_key += cursor->stride;
        cursor->left--;
        if (cursor->key && cursor->value && python_is(reader, cursor->key, PYTHON_STR))
            return true;
    }
    return false;
}

uint64_t python_dict_find(struct python_reader *reader, uint64_t dict, const char *name) {
    for (struct python_dict_cursor at = python_dict_start(reader, dict);
         python_dict_next(reader, &at);) {
        AUTO(buffer_release) struct buffer key = {0};
        if (python_append_text(reader, at.key, strlen(name), &key) && strcmp(key.data, name) == 0)
            return at.value;
    }
    return 0;
}
