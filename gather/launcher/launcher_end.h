// Makes sure that a launcher ends when the user has asked for the end of its job. Open MPI's can
// hang for good while it clears up after killed ranks.
#pragma once

#include "common/clock.h"
#include "common/launch.h"

// How long a launcher gets to end by itself, and what the user is told after that.
#define LAUNCHER_PATIENCE (10 * SECOND)
#define LAUNCHER_HANGS "the launcher has not ended the job in 10 s, so it is killed."

// A process, told from any that gets its pid later. {0} is none.
struct known_process {
    pid_t pid;
    uint64_t start;
};

// The process with this pid if it is older than `time` on the wall clock, and else none.
struct known_process process_older_than(pid_t pid, nanos time);
// Does nothing if the process has ended.
void process_signal(struct known_process process, int signal);
// Returns whether it has ended by the deadline.
bool process_await_end(struct known_process process, nanos deadline);

// Whether the process runs a launcher, and not just a script with such a name. A scheduler's own
// launcher counts only if `of_steps`, and then no other does.
bool process_is_launcher(struct known_process process, bool of_steps);
// The launcher that has started this rank, if it is certain and on this host. The caller has the
// rank's environment.
struct known_process launcher_of_rank(const struct launch *launch, pid_t rank);
