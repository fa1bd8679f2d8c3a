#define NAMED(name) MPI_##name##_c
#define LARGE_COUNTS
#include "signal-handler/recorder/mpi/wrappers/template.h"
