// The file by which a running job is listed in the state directory.
#pragma once

#include "gather/job_dir.h"
#include "gather/roster.h"

#define LISTING_FILE "job"
// The first host's agent rewrites it this often, which tells other hosts that the job lives.
#define LISTING_REFRESH (30 * SECOND)

bool listing_publish(const struct job_dir *dir, const struct roster *roster);
