// The key-value store as files in the job's state directory.
#pragma once

#include "gather/protocol/job_dir.h"
#include "gather/transport/kvs.h"

struct kvs_dir {
    struct kvs kvs;
    const struct job_dir *dir;
};

void kvs_dir_init(struct kvs_dir *self, const struct job_dir *dir, uint32_t hosts,
                  uint32_t own_host);
