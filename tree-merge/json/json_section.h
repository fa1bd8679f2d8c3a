// The pieces of report.json: the heading, the tree, and the sections that sections.def lists. Only
// json/ includes this.
#pragma once

#include "tree-merge/json/emitter.h"
#include "tree-merge/json/getters.h"

struct json_writer {
    struct buffer *out;
    const struct report *report;
    struct layout layout; // a node's position is its id in the file
    bool whole;           // include what a reader could derive
};

// A node's id in the file.
static inline uint32_t writer_node_id(const struct json_writer *writer, node_id id) {
    return writer->layout.of[id].position;
}

struct json_section {
    // The heading, the tree and the earlier sections have been read. An older report may lack the
    // section.
    void (*read)(struct json_reader *reader, const struct fields *document);
    void (*write)(const struct json_writer *writer);
};

extern const struct json_section heading_json, tree_json;
#define SECTION(name) extern const struct json_section name##_json;
#include "tree-merge/model/sections.def"
#undef SECTION

// A rank's "variables" are a field of its failure, or of its entry in "values".
void put_variables(const struct json_writer *writer, uint32_t rank);
void get_variables(struct json_reader *reader, const struct fields *entry, uint32_t rank);

// A member of the verdict.
void put_causes(struct buffer *out, const cause_list *causes);
void get_causes(struct json_reader *reader, const struct fields *verdict);

// A weight is several fields of a node or a measure.
void put_weight(struct buffer *out, const char *sum_key, const struct weight *weight);
struct weight get_weight(struct json_reader *reader, const struct fields *entry,
                         const char *sum_key);
