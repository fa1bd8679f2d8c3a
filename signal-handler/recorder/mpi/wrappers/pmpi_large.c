#define NAMED(name) PMPI_##name##_c
#define LARGE_COUNTS
#include "signal-handler/recorder/mpi/wrappers/template.h"
