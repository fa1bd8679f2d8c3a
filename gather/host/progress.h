// Watching the ranks' counters of completed MPI calls, to know for how long they have stood still.
#pragma once

#include "gather/host/local_ranks.h"

// Call it about this often.
#define PROGRESS_INTERVAL (250 * MILLISECOND)
void progress_read(struct local_ranks *ranks);

// For how long the rank has surely made no progress.
nanos progress_rank_idle(const struct local_rank *rank);

// The same for the host. 0 if a rank is in a phase whose progress cannot be seen, and NOT_COUNTED
// if none has anything to do with MPI or is left.
nanos progress_idle(const struct local_ranks *ranks);

// Whether the present gap in progress is much longer than any before it.
bool progress_has_stalled(const struct local_ranks *ranks);

// A gap of this length is one that the ranks have come out of several times. 0 if the present gap
// is already longer, or their progress cannot be seen.
nanos progress_usual_gap(const struct local_ranks *ranks);

// The longest gap that the ranks have come out of, with a margin. 0 if their progress cannot be
// seen.
nanos progress_longest_gap(const struct local_ranks *ranks);
