// What is being looked at: reports on disk or a running job, and how it has changed.
#pragma once

#include "tree-merge/analysis/diff.h"
#include "viewer/model/external.h"

struct report_source {
    // Set by the caller.
    char *const *names; // paths, or one job id; none for the newest report or the only job
    size_t name_count;
    bool is_live;
    bool resolves_symbols;
    nanos trace_from, trace_to; // the part of the trace that a page is to show; 0 for either end

    struct report *report;
    struct origin origin; // empty for a running job
    char *found;          // the directory that was read, if no path was given
    struct diff *diff;    // against an earlier report, or NULL
    bool are_several;     // opening has failed since the names are of several reports
    const char *remark;   // something that the user should be told, or NULL
};

// A single name that is no path is taken for a job: one that runs, or else its newest report.
bool report_source_open(struct report_source *input, struct error *error);
// Reads the files again, since parts may have arrived. A failure changes nothing.
bool report_source_reload(struct report_source *input, struct error *error);
// Takes over a new snapshot of the running job, and compares it with the last.
void report_source_advance(struct report_source *input, struct report *snapshot);
void report_source_compare(struct report_source *input, const struct report *before,
                           struct view_options options);
// The job to ask for the next snapshot.
const char *report_source_job(const struct report_source *input);
void report_source_release(struct report_source *input);
