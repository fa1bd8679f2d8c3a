// The check's own folders inside the state and output directories. They keep its jobs and reports
// apart from the user's. Each call gives up on a file server that does not answer.
#pragma once

#include <stdbool.h>

#define SCRATCH_PREFIX ".atp-check."

struct scratch_access {
    bool is_shared; // this host sees the folder that scratch_create made
    int error;      // why it cannot be written, or 0; ETIMEDOUT if it does not answer
};

// Returns how many of the folder's parents had to be made too.
int scratch_create(const char *path);
// Makes the folder if need be, and leaves a file in it that scratch_visitors counts.
struct scratch_access scratch_visit(const char *path);
unsigned scratch_visitors(const char *path);
// Agents outlive their job by a moment, and would make a state folder anew if it were removed. This
// waits until they have removed their jobs' directories, or seem to have been killed.
void scratch_await_agents(const char *path);
// Removes the folder with all in it, and so many of its parents as far as they are empty. Does
// nothing unless its name starts with SCRATCH_PREFIX.
void scratch_remove(const char *path, int parents);

// The text of each report.json in the folder's subfolder `job`, with REPORT_END after it. The
// caller frees it.
#define REPORT_END "\f"
char *scratch_read_reports(const char *path, const char *job);
