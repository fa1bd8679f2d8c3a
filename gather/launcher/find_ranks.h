// Finding a job's ranks among this host's processes, without their help.
#pragma once

#include "gather/inspect/rank_capture.h"

typedef ARRAY(struct target) target_list;

// `search` is one of:
//   pids:RANK=PID,...  what the launcher started
//   slurm:ID           the ranks of a step, or of the largest launch in a job
//   family:PID:PORT    those under this launcher, or under a daemon that names this port of it
// Behind a wrapper script the process that has loaded MPI is taken. The ranks come in order, and
// `*size` is raised to the job's. The caller frees the items.
target_list find_ranks(const char *search, uint32_t *size);

// Whether a process is this user's, and on this host rather than in a container's.
bool find_ranks_is_ours(pid_t pid);
