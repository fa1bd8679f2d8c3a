// The --path of Open MPI 4's mpirun, as seen from a rank that is about to start. Version 5 puts it
// into the program's name instead.
//
// On an MPMD line, a program without a --path is looked up in that of the last program before it
// that has ranks on the same host. The daemon tells it nothing of this, so the ranks of such a job
// tell each other through files in the launcher's session directory.
#pragma once

// Every rank of the job calls this first.
void path_option_share(void);
// The list of directories that applies to this rank, or NULL. The caller frees it.
char *path_option_in_effect(void);
