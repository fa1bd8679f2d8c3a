// report.json, which docs/report-format.md describes, and the compact form that agents exchange.
#pragma once

#include "tree-merge/model/report.h"

enum { REPORT_VERSION = 1 };

// One list entry to a line. Equal reports give equal text.
void report_write_json(const struct report *report, struct buffer *out);
// Unknown fields are ignored; a known field of the wrong kind is an error.
struct report *report_read_json(const char *text, size_t size, struct error *error);

// The same JSON without what can be derived, compressed with zstd.
void report_pack(const struct report *report, struct buffer *out);
struct report *report_unpack(const void *bytes, size_t size, struct error *error);
