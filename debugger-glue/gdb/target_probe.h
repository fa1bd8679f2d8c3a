// Finds out what there is to debug of each rank: its process, its core, or nothing.
#pragma once

#include "debugger-glue/gdb/targets.h"

// atp-gdb-host answers with a line of this word and one letter for each rank.
#define PROBE_ANSWER "atp-gdb-host found: "
enum { PROBE_LIVE = 'L', PROBE_CORE = 'C', PROBE_GONE = 'G' };

// Asks all hosts at once, and sets each target's access.
void probe_targets(const struct job *job, target_list *targets);

// Says on standard error why targets have no access, and what to do about it.
void probe_explain(const struct job *job, const target_list *targets);
