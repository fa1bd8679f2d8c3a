// Reading the fields of report.json. An absent field gives 0 or NULL. The getters record the first
// fault and return a harmless value, so callers check only once.
#pragma once

#include "tree-merge/json/tokenizer.h"
#include "tree-merge/model/report.h"

struct reader {
    struct report *report;
    struct error *error;
    bool failed;
    const char *list; // the place being read, for messages
    size_t entry;
    ARRAY(struct known_node {
        int64_t name;
        node_id id;
    })
    nodes;
    struct hash_index by_name;
    struct buffer text; // the string that was decoded last
};

void reader_fail(struct reader *reader, const char *key, const char *problem);
bool has_field(const struct fields *object, const char *key);
const char *get_text(struct reader *reader, const struct fields *object, const char *key);
// The caller releases it.
struct fields get_object(struct reader *reader, const struct fields *object, const char *key);
#define AUTO_FIELDS AUTO(fields_release) struct fields
struct value get_list(struct reader *reader, const struct fields *object, const char *key);
int64_t get_number(struct reader *reader, const struct fields *object, const char *key,
                   int64_t limit);
nanos get_time(struct reader *reader, const struct fields *object, const char *key);
bool get_flag(const struct fields *object, const char *key);
uint64_t get_address(struct reader *reader, const struct fields *object, const char *key);
rankset *get_ranks(struct reader *reader, const struct fields *object, const char *key);
void read_list(struct reader *reader, const struct fields *document, const char *key,
               void (*read_entry)(struct reader *, const struct fields *));

// Entries of sections that have files of their own.
void read_record(struct reader *reader, const struct fields *entry);
void read_profile(struct reader *reader, const struct fields *document);
struct weight get_weight(struct reader *reader, const struct fields *entry, const char *sum_key);
