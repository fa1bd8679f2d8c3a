// Setting up the environment so that libatp gets into a command and into the ranks that it starts.
#pragma once

#include "common/error.h"

// Adds libatp to LD_PRELOAD, beside what is there.
bool preload_library(struct error *error);

// Has Open MPI, which does not pass the environment to other hosts, start each rank through
// `atp-run RANK_OPTION`, and carry the settings there.
void preload_through_launchers(void);
#define RANK_OPTION "--as-rank"

// In a rank started that way: takes up the settings that were carried.
void preload_receive(void);
