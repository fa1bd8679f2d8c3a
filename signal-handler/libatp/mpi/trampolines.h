// The MPI functions that libatp exports are jumps that know nothing of MPI's types. Each leads to
// the function that it hides or, once the recorder has started, to that ABI's wrapper.
#pragma once

#include <stdbool.h>

// After MPI_Init: loads the recorder for the MPI library in use. False if there is none.
// The recorder calls `report_error` for a fatal MPI error.
bool mpi_trampolines_start_recorder(void (*report_error)(int code));
