// Finds out what there is to debug of each rank: its process, its core, or nothing.
#pragma once

#include "debugger-glue/client/targets.h"

// Asks all hosts at once, and sets each target's access.
void target_probe_all(const struct debugged_job *job, target_list *targets);

// Says on standard error why targets have no access, and what to do about it.
void target_probe_explain(const struct debugged_job *job, const target_list *targets);
