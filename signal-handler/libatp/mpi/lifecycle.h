// Wraps the start, end and abort of MPI, whose signatures are the same in every MPI library.
#pragma once

#include "signal-handler/libatp/mpi/trampolines.h"

// Targets for trampolines, of both the MPI_ and the PMPI_ name.
HIDDEN void enter_MPI_Init(void);
HIDDEN void enter_MPI_Init_thread(void);
HIDDEN void enter_MPI_Finalize(void);
HIDDEN void enter_MPI_Abort(void);
