#define NAMED(name) PMPI_##name
#include "signal-handler/recorder/mpi/wrappers/template.h"
