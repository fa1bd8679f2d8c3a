#include "tree-merge/json/getters.h"

#include <inttypes.h>

#include "tree-merge/model/intern.h"

void reader_fail(struct json_reader *reader, const char *key, const char *problem) {
    if (!reader->failed && reader->list)
        error_set(reader->error, "%s[%zu].%s: %s", reader->list, reader->entry, key, problem);
    else if (!reader->failed)
        error_set(reader->error, "%s: %s", key, problem);
    reader->failed = true;
}

static struct value get(struct json_reader *reader, const struct fields *object, const char *key,
                        enum value_kind kind, const char *expected) {
    struct value value = fields_get(object, key);
    if (value.kind != kind && value.kind > VALUE_NULL)
        reader_fail(reader, key, expected);
    return value.kind == kind ? value : (struct value){0};
}

// It holds until the next string is read.
static const char *get_string(struct json_reader *reader, const struct fields *object,
                              const char *key) {
    return value_string(get(reader, object, key, VALUE_STRING, "expected a string"), &reader->text);
}

const char *get_text(struct json_reader *reader, const struct fields *object, const char *key) {
    return intern(get_string(reader, object, key));
}

struct fields get_object(struct json_reader *reader, const struct fields *object, const char *key) {
    struct fields fields = {0};
    fields_of_value(&fields, get(reader, object, key, VALUE_OBJECT, "expected an object"));
    return fields;
}

struct value get_list(struct json_reader *reader, const struct fields *object, const char *key) {
    return get(reader, object, key, VALUE_LIST, "expected a list");
}

int64_t get_number(struct json_reader *reader, const struct fields *object, const char *key,
                   int64_t limit) {
    int64_t number = get(reader, object, key, VALUE_INTEGER, "expected a whole number").integer;
    if (number >= 0 && number <= limit)
        return number;
    reader_fail(reader, key, short_format("expected a number from 0 to %" PRId64, limit).text);
    return 0;
}

nanos get_time(struct json_reader *reader, const struct fields *object, const char *key) {
    return 1000 * get_number(reader, object, key, INT64_MAX / 4000);
}

uint64_t get_address(struct json_reader *reader, const struct fields *object, const char *key) {
    if (fields_get(object, key).kind == VALUE_INTEGER)
        return get_number(reader, object, key, INT64_MAX);
    const char *text = get_string(reader, object, key);
    char *end = NULL;
    uint64_t address = text ? strtoull(text, &end, 16) : 0;
    if (end && *end)
        reader_fail(reader, key, "expected an address like 0x1a2b");
    return address;
}

rankset *get_ranks(struct json_reader *reader, const struct fields *object, const char *key) {
    const char *text = get_string(reader, object, key);
    rankset *ranks = NULL;
    struct error cause;
    if (text && !rankset_parse(text, reader->report->size, &ranks, &cause))
        reader_fail(reader, key, cause.text);
    return ranks;
}

void read_list(struct json_reader *reader, const struct fields *document, const char *key,
               void (*read_entry)(struct json_reader *, const struct fields *)) {
    struct value list = get_list(reader, document, key), item;
    AUTO_FIELDS entry = {0};
    reader->list = key;
    for (reader->entry = 0; !reader->failed && (item = value_shift(&list, &entry)).kind;
         reader->entry++) {
        if (item.kind == VALUE_OBJECT)
            read_entry(reader, &entry);
        else
            reader_fail(reader, "", "expected an object");
    }
    reader->list = NULL;
}

node_id find_node(struct json_reader *reader, struct value name, const char *key) {
    int64_t wanted = name.integer;
    for (size_t cursor = 0, at; name.kind == VALUE_INTEGER &&
                                hash_index_next(&reader->by_id, hash_mix(0, wanted), &cursor, &at);)
        if (reader->nodes.items[at].id == wanted)
            return reader->nodes.items[at].node;
    reader_fail(reader, key, "names no node; a parent must come before its children");
    return ROOT;
}

enum trigger get_trigger(struct json_reader *reader, const struct fields *object,
                         enum trigger otherwise) {
    const char *name = get_text(reader, object, "trigger");
    if (name && !trigger_parse(name, &otherwise))
        reader_fail(reader, "trigger",
                    short_format("'%s' is not known to this version", name).text);
    return otherwise;
}
