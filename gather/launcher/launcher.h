// Where the ranks of a launcher on this host are.
#pragma once

#include "common/text.h"
#include <sys/types.h>

// These write a line "RANK PID HOST" for each rank, or nothing.

// Open MPI 4 keeps a table for debuggers in mpirun's memory.
void launcher_read_mpir_table(pid_t launcher, struct buffer *out);

// Open MPI 5 answers a PMIx tool. It prints to standard output, and is for a child process to
// run: PMIx can block. The argument points to the launcher's pid.
void launcher_query_pmix(const void *launcher);

// For any launcher: writes the hosts that are connected to it, one to a line, and returns the
// port that their daemons have on their command lines, or 0.
unsigned launcher_find_peers(pid_t launcher, struct buffer *hosts);
