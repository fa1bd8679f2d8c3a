// When Slurm will end the job, which tells its SIGTERM from a user's.
#pragma once

#include "common/clock.h"
#include "gather/protocol/job_dir.h"

struct time_limit {
    nanos next_query;
};

// On the first host: has squeue asked now and then, unless Slurm gives the time in the
// environment, as it does from version 23.02. Never waits.
void time_limit_tend(struct time_limit *limit, const struct job_dir *dir);

bool time_limit_is_reached(const struct job_dir *dir);
