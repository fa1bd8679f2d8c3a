// Keeping a job from writing over its summary, as `mpirun > log 2>&1` would.
//
// An agent borrows the job's standard error with pidfd_getfd. Where it cannot, it opens the file
// anew, and what it adds there does not move the job's own offset.
#pragma once

// If the agent may not be able to borrow it, puts standard error into append mode. That is done
// only to a plain file whose next write would be at its end anyway.
void stderr_append_if_needed(void);
