#define NAMED(name) MPI_##name
#include "signal-handler/recorder/mpi/wrappers/template.h"
