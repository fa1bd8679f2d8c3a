// When the scheduler will end the job, which tells its SIGTERM from a user's. The limit is held
// against the scheduler's own clock, from which this host's may differ by minutes.
#pragma once

#include "gather/protocol/job_dir.h"

// Starts as {0}.
struct time_limit {
    nanos next_query, next_check;
    nanos end; // the scheduler's answer as last seen in the directory, or 0
    nanos due; // the same by this host's monotonic clock
};

// On the first host: has a child process ask the scheduler now and then, and once more shortly
// before the limit, and leave the answer in the directory for all hosts. Never waits.
void time_limit_tend(struct time_limit *limit, const struct launch *launch,
                     const struct job_dir *dir);

// Whether the scheduler is about to end the job. Reads no file.
bool time_limit_is_near(const struct time_limit *limit);
// Whether it may be doing so now. For any host.
bool time_limit_is_reached(const struct job_dir *dir);
