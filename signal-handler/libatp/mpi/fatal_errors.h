// Seeing the errors for which MPI ends the job. They raise no signal, and MPI's error handlers stay
// as they are: each library is watched at a point that it passes once it has decided to abort.
#pragma once

#include "signal-handler/libatp/loader/patch.h"
#include "signal-handler/libatp/mpi/modules.h"
#include "signal-handler/libatp/mpi/trampolines.h"

// Open MPI calls PMIx_Abort. This is the target for that function's trampoline.
HIDDEN void enter_PMIx_Abort(void);

// MPICH prints the error. If the library is of that family, this redirects its imports that print.
void fatal_errors_watch(struct patch *patch, const struct mpi_module *library);
