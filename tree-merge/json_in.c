#include "tree-merge/json_in.h"

#include <inttypes.h>

#include "tree-merge/intern.h"

void reader_fail(struct reader *reader, const char *key, const char *problem) {
    if (!reader->failed && reader->list)
        error_set(reader->error, "%s[%zu].%s: %s", reader->list, reader->entry, key, problem);
    else if (!reader->failed)
        error_set(reader->error, "%s: %s", key, problem);
    reader->failed = true;
}

static json_t *get(struct reader *reader, json_t *object, const char *key, json_type type,
                   const char *expected) {
    json_t *value = json_object_get(object, key);
    if (value && json_typeof(value) != type && !json_is_null(value))
        reader_fail(reader, key, expected);
    return value && json_typeof(value) == type ? value : NULL;
}

const char *get_string(struct reader *reader, json_t *object, const char *key) {
    return json_string_value(get(reader, object, key, JSON_STRING, "expected a string"));
}

const char *get_text(struct reader *reader, json_t *object, const char *key) {
    return intern(get_string(reader, object, key));
}

json_t *get_object(struct reader *reader, json_t *object, const char *key) {
    return get(reader, object, key, JSON_OBJECT, "expected an object");
}

json_t *get_list(struct reader *reader, json_t *object, const char *key) {
    return get(reader, object, key, JSON_ARRAY, "expected a list");
}

int64_t get_number(struct reader *reader, json_t *object, const char *key, int64_t limit) {
    int64_t number =
        json_integer_value(get(reader, object, key, JSON_INTEGER, "expected a whole number"));
    if (number >= 0 && number <= limit)
        return number;
    reader_fail(reader, key, phrase_format("expected a number from 0 to %" PRId64, limit).text);
    return 0;
}

nanos get_time(struct reader *reader, json_t *object, const char *key) {
    return 1000 * get_number(reader, object, key, INT64_MAX / 4000);
}

bool get_flag(json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

uint64_t get_address(struct reader *reader, json_t *object, const char *key) {
    if (json_is_integer(json_object_get(object, key)))
        return get_number(reader, object, key, INT64_MAX);
    const char *text = get_string(reader, object, key);
    char *end = NULL;
    uint64_t address = text ? strtoull(text, &end, 16) : 0;
    if (end && *end)
        reader_fail(reader, key, "expected an address like 0x1a2b");
    return address;
}

rankset *get_ranks(struct reader *reader, json_t *object, const char *key) {
    const char *text = get_string(reader, object, key);
    rankset *ranks = NULL;
    struct error cause;
    if (text && !rankset_parse(text, reader->report->size, &ranks, &cause))
        reader_fail(reader, key, cause.text);
    return ranks;
}

void read_list(struct reader *reader, json_t *document, const char *key,
               void (*read_entry)(struct reader *, json_t *)) {
    json_t *list = get_list(reader, document, key);
    reader->list = key;
    for (reader->entry = 0; !reader->failed && reader->entry < json_array_size(list);
         reader->entry++) {
        json_t *entry = json_array_get(list, reader->entry);
        if (json_is_object(entry))
            read_entry(reader, entry);
        else
            reader_fail(reader, "", "expected an object");
    }
    reader->list = NULL;
}
