// Takes a job from the choice of its ranks to plain gdb, or to the prompt for several.
#pragma once

#include "common/subprocess.h"
#include "debugger-glue/client/job.h"

struct session_options {
    const char *ranks; // as the user wrote them, or NULL
    command_line commands;
    bool batch;
};

// Returns the exit status, having said why if it is not 0. Plain gdb replaces this process.
int session_run(const struct debugged_job *job, const struct session_options *options);
