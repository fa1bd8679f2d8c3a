// The locks that a rank has asked for on windows, from the call that locks to the end of the one
// that unlocks. MPI may grant a lock at any time in between.
#pragma once

#include "signal-handler/recorder/state.h"

#pragma GCC visibility push(hidden)

// `now` has the window, and the target or ANY_RANK.
void window_lock_add(const struct operation *now, bool exclusive);
void window_lock_remove(const struct operation *now);

// For a one-sided transfer. With a derived `datatype`, NULL is MPI_BOTTOM and no mistake.
RARE void window_note_null_buffer(struct operation *now, uint64_t datatype);

#pragma GCC visibility pop
