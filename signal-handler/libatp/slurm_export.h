// Slurm's --export withholds the environment from a job or step, and with it ATP. libatp is loaded
// into srun and sbatch as well, however deep in a script they are, and there adds ATP's own
// variables to the list.
#pragma once

// Does nothing in other programs. Must run before main, and may replace some of its `arguments`.
void slurm_export_include_atp(const char *program, char **arguments);
