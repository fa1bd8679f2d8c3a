// When the scheduler will end the job, which tells its SIGTERM from a user's. The limit is held
// against the scheduler's own clock, from which this host's may differ by minutes.
#pragma once

#include "gather/protocol/job_dir.h"

// Starts as {0}.
struct time_limit {
    nanos next_query, next_check;
    bool has_answer; // the scheduler's was seen in the directory
};

// On the first host: has a child process ask the scheduler now and then for what the environment
// does not say, and leave it in the directory for all hosts. Never waits.
void time_limit_tend(struct time_limit *limit, const struct launch *launch,
                     const struct job_dir *dir);

bool time_limit_is_reached(const struct job_dir *dir);
