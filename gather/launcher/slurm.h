// What Slurm's commands say about the user's jobs. Without Slurm, all answers are empty.
#pragma once

#include "gather/protocol/job_info.h"

typedef ARRAY(struct job_info) job_info_list;

// The running steps, as "4711.0". A job whose ranks are not a step's tasks, as when mpirun runs
// in it, is listed whole, as "4711".
job_info_list slurm_list(void);

// The step that an srun of this host has started.
struct short_string slurm_step_of(pid_t srun);

// The hosts of a step or job, one to a line. The caller frees them.
char *slurm_hosts(const char *id);
