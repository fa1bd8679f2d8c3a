// Reading the fields of report.json. An absent field gives 0 or NULL. The getters record the first
// fault and return a harmless value, so callers check only once.
#pragma once

#include <jansson.h>

#include "tree-merge/report.h"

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
    struct lookup by_name;
};

void reader_fail(struct reader *reader, const char *key, const char *problem);
const char *get_string(struct reader *reader, json_t *object, const char *key);
const char *get_text(struct reader *reader, json_t *object, const char *key);
json_t *get_object(struct reader *reader, json_t *object, const char *key);
json_t *get_list(struct reader *reader, json_t *object, const char *key);
int64_t get_number(struct reader *reader, json_t *object, const char *key, int64_t limit);
nanos get_time(struct reader *reader, json_t *object, const char *key);
bool get_flag(json_t *object, const char *key);
uint64_t get_address(struct reader *reader, json_t *object, const char *key);
rankset *get_ranks(struct reader *reader, json_t *object, const char *key);
void read_list(struct reader *reader, json_t *document, const char *key,
               void (*read_entry)(struct reader *, json_t *));

// Entries of sections that have files of their own.
void read_fact(struct reader *reader, json_t *entry);
void read_profile(struct reader *reader, json_t *document);
struct weight get_weight(struct reader *reader, json_t *entry, const char *sum_key);
