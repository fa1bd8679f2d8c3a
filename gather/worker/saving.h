// Writing a report's directory in a process of its own, so that a file server that stalls keeps
// back neither the summary nor the job's end.
#pragma once

#include "tree-merge/storage/report_dir.h"

struct saving {
    const struct report_dir *store;
    int pipe;              // from that process; -1 once it has ended
    struct buffer outcome; // the summary's last line
};

// The report must be judged. The process may outlive the caller.
struct saving saving_start(const struct report_dir *store, const struct report *report);
// Returns whether it has ended.
bool saving_await(struct saving *saving, nanos deadline);
// Adds the line that says where the report is, or why it is not, and releases `saving`.
void saving_finish(struct saving *saving, struct buffer *summary);
