// report.json, which docs/report-format.md describes, and the compact form that agents exchange.
#pragma once

#include "tree-merge/model/report.h"

enum { REPORT_VERSION = 1 };

// One list entry to a line. Equal reports give equal text.
void report_write_json(const struct report *report, struct buffer *out);
// Unknown fields are ignored; a known field of the wrong kind is an error.
struct report *report_read_json(const char *text, size_t size, struct error *error);

// For a list of many reports: if the report has a signature, only its heading and hosts are read.
struct report *report_read_json_outline(const char *text, size_t size, struct error *error);

// The node that a file means by one of its ids.
struct file_node {
    int64_t id;
    node_id node;
};
typedef ARRAY(struct file_node) file_node_list;
// Also lists the file's nodes, in its order, if it succeeds. The caller frees the items.
struct report *report_read_json_with_ids(const char *text, size_t size, file_node_list *ids,
                                         struct error *error);

// The same JSON without what can be derived, compressed with zstd.
void report_pack(const struct report *report, struct buffer *out);
struct report *report_unpack(const void *bytes, size_t size, struct error *error);
