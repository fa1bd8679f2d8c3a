// A rank that is only its shared memory.
#pragma once

#include <sys/mman.h>

#include "gather/inspect/rank_capture.h"
#include "signal-handler/shm/rank_shm.h"
#include "tests/support/support.h"

enum { JOB_SIZE = 4, RANK = 1 };

static struct rank_shm *shm;

// The rank has no process, so that nothing but its shared memory is read.
static inline struct target create_rank(void) {
    AUTO_CLOSE int memory = memfd_create("shm", 0);
    require(ftruncate(memory, sizeof *shm) == 0);
    shm = mmap(NULL, sizeof *shm, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    require(shm != MAP_FAILED);
    shm->magic = shm->end_magic = RANK_SHM_MAGIC;
    shm->launch.rank = RANK;
    shm->launch.size = JOB_SIZE;
    shm->phase = PHASE_RUNNING;
    shm->counted = true;
    shm->recorder.threads_used = 1;
    return (struct target){.rank = RANK, .pid = INT32_MAX, .shm = shm_view_open(memory, NULL)};
}
