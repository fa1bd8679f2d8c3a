// The summary that a job prints.
#pragma once

#include "tree-merge/model/report.h"

enum summary_length {
    SUMMARY_SCREEN, // fits 24 lines
    SUMMARY_WHOLE,  // every distinct stack
};

// "job 4711 (./solver, 6 ranks on 3 hosts) crashed"
struct short_string summary_heading(const struct report *report);

// Writes the heading, verdict and tree of a judged report, and what the report lacks.
void summary_write(const struct report *report, enum summary_length length, struct buffer *out);
// The sentences on what the report lacks, one to a line.
void summary_write_caveats(const struct report *report, struct buffer *out);
