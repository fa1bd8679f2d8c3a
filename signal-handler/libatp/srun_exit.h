// Slurm may kill a step's agents along with its ranks, but srun is outside the step. So as srun
// exits, it has the agent's program finish their work (gather/agent/step_end.h).
#pragma once

// In srun, before main.
void srun_exit_prepare(void);
