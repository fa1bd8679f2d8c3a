// Seeing MPI's fatal errors, where the library ends the job without a call that libatp wraps.
#pragma once

#include "signal-handler/recorder/mpi/abi.h"

#pragma GCC visibility push(hidden)

void error_handler_install(const struct recorder_host *host);

// Gives the application MPI_ERRORS_ARE_FATAL in place of the handler that stands in for it.
void error_handler_hide(MPI_Errhandler *handler);

#pragma GCC visibility pop
