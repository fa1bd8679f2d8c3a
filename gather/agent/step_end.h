// What is left to do when srun ends, since Slurm may have killed the step's agents with its ranks:
// the report that they could not finish, and removing the job's directory. libatp has srun run
// this, outside the step.
#pragma once

#include <stdbool.h>

// For the step of the srun whose mark is in the environment. Prints on standard error.
void step_end_serve(bool has_failed);
