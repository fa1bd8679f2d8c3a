// Hydra names a job only on its proxy's command line, which a pid namespace hides from the rank.
#pragma once

#include "common/launch.h"

// In such a rank, before MPI_Init: asks the proxy for the job's name, and sets ATP_JOB_KEY to it.
void hydra_key_find(const struct launch *launch);
