// The exchange as files in the job's state directory.
#pragma once

#include "gather/protocol/job_dir.h"
#include "gather/transport/kvs.h"

struct directory_exchange {
    struct exchange exchange;
    const struct job_dir *dir;
};

void directory_exchange_init(struct directory_exchange *self, const struct job_dir *dir,
                             uint32_t hosts, uint32_t own_host);
