// Putting the trace into the report that ends the job. The hosts' event files are moved there, and
// atp-trace makes the archive of them. It goes on by itself if it takes longer than the job may
// wait.
#pragma once

#include "gather/protocol/result.h"
#include "gather/worker/worker.h"
#include "tree-merge/storage/report_dir.h"

// A job that has failed waits this long for the archive, and a host for its own writer.
#define FAILED_JOB_PATIENCE (500 * MILLISECOND)

struct trace_delivery {
    const struct settings *settings;
    const struct report_dir *report;
    bool is_saved; // the report
    uint64_t job_key;
    uint32_t request; // that the hosts' writers are answering, or 0
    int obstacle;     // as from trace_writer_obstacle()
    nanos deadline;
};

// Adds a line that says where the trace is, or why there is none.
void trace_deliver(const struct trace_delivery *delivery, struct buffer *summary);
// For the saved report of a job that atp-dump has ended. Adds nothing unless that job's events are
// beside the report.
void trace_deliver_after_kill(const struct report_dir *report, uint64_t job_key, nanos deadline,
                              struct buffer *summary);

// A worker's part. On each host the first comes before it takes its part, and the last once it has
// the result. The collector calls the second after it has printed the summary.
void trace_begin_request(const struct work *work);
void trace_add_to_report(const struct work *work, struct trace_delivery delivery,
                         const struct result *result, struct buffer *summary);
void trace_end_request(const struct work *work, const struct result *result);
