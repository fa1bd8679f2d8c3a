// The rank in one core file: its threads' stacks, and how it failed.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "gather/postmortem/core_file.h"

struct core_rank {
    struct rank_capture capture; // as if it had been taken of the living rank
    struct rank_failure failure;
    bool has_failed;
    bool is_unexplained; // the core has the failure's signal, but not where that came from
    int asked_by;        // else the signal that someone has sent to get the core, or 0
};

// The core must outlive the result.
void core_rank_read(struct core_rank *rank, struct core_file *core, uint32_t number);
void core_rank_release(struct core_rank *rank);
