// The report directory, atp.<job id>-<n>.
#pragma once

#include "tree-merge/model/report.h"

// Where the report of one incident goes. All hosts that name the same incident find the same
// directory, and different incidents never share one.
struct report_dir {
    const char *parent;
    const char *job_id;
    uint64_t incident;
};

// Finds the incident's directory; with `create`, makes it if need be. The caller frees the path.
char *report_dir_find(const struct report_dir *store, bool create, struct error *error);

// Writes a judged report, and adds a line to `summary` that says where it is, or why it could not
// be written. Returns the directory, or NULL.
char *report_dir_save(const struct report_dir *store, const struct report *report,
                      struct buffer *summary);

// Writes a part that nobody collected, as part-<lowest rank>.json.
bool report_dir_write_part(const struct report_dir *store, const struct report *part,
                           struct error *error);
