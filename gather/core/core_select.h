// Which ranks of a job leave a core file, and under what name.
#pragma once

#include "tree-merge/model/report.h"

// At most `most` ranks that have a stack and differ from each other: one for each distinct
// failure, then one for each distinct stack of a lead thread as the summary shows it, rarest
// first. A suspect is preferred to the other ranks of its stack. The caller releases the set.
rankset *core_select(const struct report *report, unsigned most);

// "core.atp.<job id>.<rank>". Characters that do not belong in a file name become "_".
struct short_string core_file_name(const char *job_id, uint32_t rank);
