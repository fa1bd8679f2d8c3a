// Writing a report's directory in a process of its own, so that a file server that stalls keeps
// back neither the summary nor the job's end.
#pragma once

#include "common/clock.h"
#include "tree-merge/storage/report_dir.h"

#define QUICK_SAVING SECOND           // the summary waits for its last line for so long
#define SAVING_PATIENCE (10 * SECOND) // and a job's end

struct saving {
    const struct report_dir *store;
    int pipe;              // from that process; -1 once it has ended
    struct buffer outcome; // what it has said
};

// The report must be judged. The process may outlive the caller.
struct saving saving_start(const struct report_dir *store, const struct report *report);
// Returns whether it has ended.
bool saving_await(struct saving *saving, nanos deadline);
// Adds the line that says where the report is, or why it is not, and releases `saving`. Returns
// whether it is saved.
bool saving_finish(struct saving *saving, struct buffer *summary);

// All three steps. What of the summary is not yet written to `output` is left in `summary`.
bool saving_write(const struct report_dir *store, const struct report *report, int output,
                  nanos patience, struct buffer *summary);
