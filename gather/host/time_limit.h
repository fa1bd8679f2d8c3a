// When the scheduler will end the job, which tells its SIGTERM from a user's.
#pragma once

#include "gather/protocol/job_dir.h"

// Starts as {0}.
struct time_limit {
    nanos next_query;
};

// On the first host: has a child process ask the scheduler now and then, unless the environment has
// the answer, and leave it in the directory for all hosts. Never waits.
void time_limit_tend(struct time_limit *limit, const struct launch *launch,
                     const struct job_dir *dir);

bool time_limit_is_reached(const struct job_dir *dir);
