// What an idle agent keeps an eye on: its ranks' progress and memory.
#pragma once

#include "gather/host/local_ranks.h"

#define PULSE_INTERVAL (250 * MILLISECOND)

void pulse_take(struct local_ranks *ranks_here);

// For how long the rank has surely made no progress.
nanos pulse_member_idle(const struct local_rank *local);

// The same for the host. 0 if a rank is in a phase whose progress cannot be seen, and NOT_COUNTED
// if none has anything to do with MPI or is left.
nanos pulse_idle(const struct local_ranks *ranks_here);

// Whether this pause is much longer than any that the ranks have made before.
bool pulse_has_stalled(const struct local_ranks *ranks_here);

// Whether it is short, and like several that the ranks have come out of before.
bool pulse_is_in_rhythm(const struct local_ranks *ranks_here);

// Whether the kernel has killed a process of this host for memory in the last seconds.
bool pulse_saw_oom_kill(const struct local_ranks *ranks_here);

// Whether the rank has vanished, other than by the launcher's doing. Ranks that all go at once
// were cancelled, unless for lack of memory. But Hydra kills them within moments of a failure.
bool pulse_is_suspicious_loss(const struct local_ranks *ranks_here, const struct local_rank *local);
