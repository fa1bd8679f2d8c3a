// Counts and times of calls, which are kept only while the job is profiled.
#pragma once

#include "signal-handler/recorder/state.h"

// Adds the thread record's newest call, which has just ended.
void timing_add(struct thread_record *thread, const struct operation *operation)
    __attribute__((visibility("hidden")));
