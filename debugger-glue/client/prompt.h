// One prompt for several ranks: each command goes to a gdb per rank, and equal answers are merged.
#pragma once

#include "debugger-glue/client/targets.h"

// Attaches, runs `commands`, goes on with standard input unless `batch`, and detaches. Returns the
// exit status: 1 if no rank could be attached or, with `batch`, if anything failed on any rank.
int prompt_run(const struct debugged_job *job, const target_list *targets,
               const command_line *commands, bool batch);
