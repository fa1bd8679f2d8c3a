#include "tree-merge/json/json_fields.h"

#define MEMBER(type) (*(type *)((char *)item + field->offset))

static void put_field(struct buffer *out, const struct json_field *field, const void *item) {
    switch (field->type) {
    case FIELD_NUMBER:
        if (MEMBER(uint64_t))
            put_number(out, field->key, (int64_t)(MEMBER(uint64_t) & INT64_MAX));
        break;
    case FIELD_SIGNED:
        if (MEMBER(int32_t))
            put_number(out, field->key, MEMBER(int32_t));
        break;
    case FIELD_ADDRESS:
        if (MEMBER(uint64_t))
            put_address(out, field->key, MEMBER(uint64_t));
        break;
    case FIELD_CLAIMED:
        if (MEMBER(struct claimed_number).known)
            put_number(out, field->key, MEMBER(struct claimed_number).value);
        break;
    case FIELD_FLAG:
        put_flag(out, field->key, MEMBER(bool));
        break;
    case FIELD_TEXT:
        put_text(out, field->key, MEMBER(const char *));
        break;
    case FIELD_RANKS:
        if (MEMBER(rankset *))
            put_ranks(out, field->key, MEMBER(rankset *));
        break;
    }
}

void put_fields(struct buffer *out, const struct json_field *table, const void *item) {
    for (const struct json_field *field = table; field->key; field++)
        put_field(out, field, item);
}

int32_t get_signed(struct json_reader *reader, const struct fields *entry, const char *key) {
    int64_t number = fields_get(entry, key).integer;
    if (number < INT32_MIN || number > INT32_MAX)
        reader_fail(reader, key, "expected a number of 32 bits");
    return (int32_t)number;
}

static void get_field(struct json_reader *reader, const struct fields *entry,
                      const struct json_field *field, void *item) {
    switch (field->type) {
    case FIELD_NUMBER:
        MEMBER(uint64_t) = get_number(reader, entry, field->key, INT64_MAX);
        break;
    case FIELD_SIGNED:
        MEMBER(int32_t) = get_signed(reader, entry, field->key);
        break;
    case FIELD_ADDRESS:
        MEMBER(uint64_t) = get_address(reader, entry, field->key);
        break;
    case FIELD_CLAIMED:
        MEMBER(struct claimed_number) = CLAIMED(fields_get(entry, field->key).integer);
        break;
    case FIELD_FLAG:
        MEMBER(bool) = get_flag(entry, field->key);
        break;
    case FIELD_TEXT:
        MEMBER(const char *) = get_text(reader, entry, field->key);
        break;
    case FIELD_RANKS:
        rankset_release(&MEMBER(rankset *)); // a key may come twice
        MEMBER(rankset *) = get_ranks(reader, entry, field->key);
        break;
    }
}

static bool has_key(const struct json_field *field, struct value quoted) {
    return (size_t)(quoted.end - quoted.start) == field->key_length + 2 &&
           memcmp(quoted.start + 1, field->key, field->key_length) == 0;
}

// It goes by the keys that are there, since an entry has few of those that it could have.
void get_fields(struct json_reader *reader, const struct fields *entry,
                const struct json_field *table, void *item) {
    for (size_t i = 0; i < entry->count; i++) {
        const struct json_field *field = table;
        while (field->key && !has_key(field, entry->items[i].key))
            field++;
        if (field->key)
            get_field(reader, &(struct fields){&entry->items[i], 1, 1}, field, item);
    }
}
