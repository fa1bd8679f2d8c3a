// What becomes of a gathered report: it is dropped, or judged, stored and shown, or handed over.
#pragma once

#include "gather/worker/collect.h"
#include "tree-merge/storage/report_dir.h"

struct conclusion {
    const struct incident *incident;
    struct report_dir store;
    int job_stderr; // or -1
    bool answered;
    nanos progress_told_at;
};

// Takes hold of the job's standard error now, while its ranks are there, if this host may print.
void conclusion_prepare(struct conclusion *conclusion, const struct incident *incident);
void conclusion_release(struct conclusion *conclusion);

// These serve a gathering whose context is a conclusion.
void conclusion_of_parts(struct gathering *work, struct outcome *outcome);
void conclusion_of_cores(struct gathering *work, struct outcome *outcome);
void conclusion_tell_progress(struct gathering *work, uint32_t ranks);

// On the host where atp-dump waits: passes on the answer that another host has collected.
void conclusion_relay(struct gathering *work);

// For a part that is in no report, as far as this host knows.
void conclusion_leave_part(struct conclusion *conclusion, struct report *part,
                           const struct outcome *outcome);

// Writes to the job's standard error, if this host holds it.
void conclusion_print(int job_stderr, const struct buffer *text);
