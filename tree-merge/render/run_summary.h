// Says which run a report is of, for whoever reads it later.
#pragma once

#include "tree-merge/model/report.h"

// "2026-03-01 14:05:09" in the reader's time zone, or empty for 0.
struct short_string run_date(nanos time);
// For how long the job had run at the time of the report, or empty.
struct short_string run_duration(const struct job_run *run, nanos time);
// The arguments as a shell would take them, or else `command`. The caller frees it.
char *run_command_line(const struct job_run *run, const char *command);

// A line each for the time, the job's name, the directory and the command. Nothing for a report
// of version 0.1, which has none of them.
void run_summary_write(const struct report *report, struct buffer *out);
