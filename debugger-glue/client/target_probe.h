// Finds out what there is to debug of each rank: its process, its core, or nothing.
#pragma once

#include "debugger-glue/client/targets.h"

// Asks all hosts at once, and sets each target's access.
void probe_targets(const struct job *job, target_list *targets);

// Says on standard error why targets have no access, and what to do about it.
void probe_explain(const struct job *job, const target_list *targets);
