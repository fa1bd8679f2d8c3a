// The job to debug, known through a report: a fresh one from atp-dump, or one that was stored.
#pragma once

#include "tree-merge/model/report.h"

struct debugged_job {
    struct report *report;
    char *core_directory; // absolute; NULL unless the job is known from a stored report
    node_id node;         // the frame that was asked for, or ROOT
};

// These return an exit status, and have said why if it is not 0. `id` may be NULL.
int job_find(struct debugged_job *job, const char *id);
// `path` is a report's file or directory. `node` is an id in its JSON, or NULL.
int job_load(struct debugged_job *job, const char *path, const char *node);
// Says on standard error what is wrong with any of the files.
int job_load_cores(struct debugged_job *job, char *const *paths, size_t count);
void job_release(struct debugged_job *job);

// Runs `atp-dump --release`, which ends the job's hold.
bool job_end_hold(const struct debugged_job *job);
