// Where ptrace is denied, a rank under ATP is signalled, and its threads unwind themselves.
#pragma once

#include "gather/sampler.h"

// Fills in the threads that the last look could not read. A signal ends most sleeps early, so
// unless the job is ending anyway (`urgent`), only threads that would not notice are asked.
void ordered_unwind(struct sampled_rank *rank, bool urgent);
