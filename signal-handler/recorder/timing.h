// Counts and times of calls, which are kept only while the job is profiled.
#pragma once

#include "signal-handler/recorder/mpi/abi.h"

// Adds the lane's newest call, which has just ended.
void timing_add(struct lane *lane, const struct operation *operation)
    __attribute__((visibility("hidden")));
