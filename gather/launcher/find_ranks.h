// Finding a job's ranks among this host's processes, without their help.
#pragma once

#include "gather/inspect/rank_capture.h"

typedef ARRAY(struct target) target_list;

// A search is text, since it goes to other hosts on a command line. It is one of these prefixes,
// and then what its comment shows.
#define SEARCH_PIDS "pids:"     // RANK=PID,...  the processes that the launcher says it started
#define SEARCH_JOB "job:"       // ID  a scheduler's step, or the largest launch in its job
#define SEARCH_FAMILY "family:" // PID:PORT  under this launcher, or a daemon that names this port
#define SEARCH_KEY "key:"       // HEX  the launch with this key

// Behind a wrapper script the process that has loaded MPI is taken. The ranks come in order, and
// `*size` is raised to the job's. The caller frees the items.
target_list find_ranks(const char *search, uint32_t *size);
// The lowest rank that runs here under this launcher, and its launch. 0 if there is none.
pid_t find_first_rank(pid_t launcher, struct launch *launch);

// Whether a process is this user's, and on this host rather than in a container's.
bool find_ranks_is_ours(pid_t pid);
