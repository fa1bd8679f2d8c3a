// Reading the fields of report.json. An absent field gives 0 or NULL. The getters record the first
// fault and return a harmless value, so callers check only once.
#pragma once

#include "tree-merge/json/json.h"
#include "tree-merge/json/tokenizer.h"
#include "tree-merge/model/report.h"

struct json_reader {
    struct report *report;
    struct error *error;
    bool failed;
    const char *list; // the place being read, for messages
    size_t entry;
    file_node_list nodes;
    struct hash_index by_id;
    ARRAY(const struct send_log *) send_logs;
    struct buffer text; // the string that was decoded last
};

void reader_fail(struct json_reader *reader, const char *key, const char *problem);
const char *get_text(struct json_reader *reader, const struct fields *object, const char *key);
// The caller releases it.
struct fields get_object(struct json_reader *reader, const struct fields *object, const char *key);
#define AUTO_FIELDS AUTO(fields_release) struct fields
struct value get_list(struct json_reader *reader, const struct fields *object, const char *key);
int64_t get_number(struct json_reader *reader, const struct fields *object, const char *key,
                   int64_t limit);
nanos get_time(struct json_reader *reader, const struct fields *object, const char *key);
uint64_t get_address(struct json_reader *reader, const struct fields *object, const char *key);
rankset *get_ranks(struct json_reader *reader, const struct fields *object, const char *key);
enum trigger get_trigger(struct json_reader *reader, const struct fields *object,
                         enum trigger otherwise);
// Takes an id of the file to the node that was made for it. `key` is for the message.
node_id find_node(struct json_reader *reader, struct value name, const char *key);
void read_list(struct json_reader *reader, const struct fields *document, const char *key,
               void (*read_entry)(struct json_reader *, const struct fields *));

// Inline, so that the length of the key is a constant.
static inline bool has_field(const struct fields *object, const char *key) {
    return fields_get(object, key).kind != VALUE_ABSENT;
}

static inline bool get_flag(const struct fields *object, const char *key) {
    return fields_get(object, key).kind == VALUE_TRUE;
}

static inline node_id get_node(struct json_reader *reader, const struct fields *object,
                               const char *key) {
    return find_node(reader, fields_get(object, key), key);
}
