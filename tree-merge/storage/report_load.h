// From the paths that a user gives to one judged report.
#pragma once

#include "tree-merge/json/json.h"

// Reads report.json or a .dot file, whichever the text is, with or without a byte order mark.
struct report *report_parse(const char *text, size_t size, struct error *error);

// Where a loaded report came from.
struct origin {
    char *path;           // the first file that was read
    size_t files;         // how many were merged
    bool are_several;     // the load failed since the paths are not parts of one report
    bool is_verbatim;     // `path` is a plain report.json that holds just this report
    bool is_of_cores;     // the files are core files
    file_node_list nodes; // empty unless the report is of one JSON file
};
void origin_release(struct origin *origin);

// Each path is a file, a report directory, or a directory whose newest report is meant. Parts are
// merged and judged again; reports of different jobs or moments are refused.
struct report *report_load(char *const *paths, size_t count, struct origin *origin,
                           struct error *error);

// Whether `path` is a directory in which report_load would find nothing to read.
bool report_load_finds_nothing(const char *path);

// The newest report directory in `parent`, of one job or with NULL of any. NULL if there is none.
// The caller frees it.
char *report_newest(const char *parent, const char *job_id);
