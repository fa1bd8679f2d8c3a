// Reading and writing the plain members of a struct by a table. A member that is 0, false or NULL
// is left out.
#pragma once

#include "tree-merge/json/emitter.h"
#include "tree-merge/json/getters.h"

struct json_field {
    const char *key;
    size_t key_length, offset;
    enum {
        FIELD_NUMBER,  // uint64_t
        FIELD_SIGNED,  // int32_t
        FIELD_ADDRESS, // uint64_t, in hexadecimal
        FIELD_CLAIMED, // struct claimed_number
        FIELD_FLAG,
        FIELD_TEXT,
        FIELD_RANKS,
    } type;
};
#define JSON_FIELD(holder, member, key, type) \
    { key, sizeof(key) - 1, offsetof(holder, member), FIELD_##type }

// A table ends with a row without a key.
void put_fields(struct buffer *out, const struct json_field *table, const void *item);
void get_fields(struct json_reader *reader, const struct fields *entry,
                const struct json_field *table, void *item);

int32_t get_signed(struct json_reader *reader, const struct fields *entry, const char *key);
