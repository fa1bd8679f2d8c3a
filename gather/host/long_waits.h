// Which ranks wait in a way that could be part of a deadlock, and since when: in one MPI call, or
// with their main thread asleep on a lock, a thread or a child. No rank is stopped to find that
// out.
#pragma once

#include "gather/host/local_ranks.h"

// Call it after progress_read().
void long_waits_read(struct local_ranks *ranks);

// For how long the rank has been in its wait; 0 if it is in none, or has only just begun one.
nanos long_wait_of(const struct local_rank *rank);

// The shortest of the waits that have lasted `at_least`, or 0.
nanos long_waits_shortest(const struct local_ranks *ranks, nanos at_least);
