// A rank's life cycle: loaded, starting, running, ending, ended. The wrappers of the library that
// ranks communicate through drive it, as mpi/lifecycle.c does for MPI.
//
// A call may pass through several wrappers. The phase_begin_ functions return true only to the
// outermost, which must then call the matching phase_finish_ function.
#pragma once

#include <stdbool.h>

bool phase_begin_start(void);
// `has_recorder` tells whether the library's calls are counted from now on.
void phase_finish_start(bool succeeded, bool has_recorder);

bool phase_begin_end(void);
void phase_finish_end(void);

// The rank communicates without having started, so no recorder will count its progress.
void phase_skip_start(void);

// Reports that the rank is about to abort the job, unless an earlier fault or a SIGTERM is the
// reason. `message` may be NULL. Async-signal-safe.
void phase_abort(int exit_kind, int code, const char *message);
