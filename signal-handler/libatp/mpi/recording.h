// Leading MPI's calls through the recorder for the library's ABI.
#pragma once

#include <stdbool.h>

#include "signal-handler/libatp/mpi/trampolines.h"

// The target of a call's trampoline at first. It chooses the lasting one: the recorder's wrapper if
// there is one for this definition, and otherwise the definition.
HIDDEN void recording_first_call(void);

// After MPI_Init: loads the recorder for the started library. False if there is none.
bool recording_start(void);

// Some calls could not be redirected, for this errno. Says so, and starts no recorder afterwards,
// since it would take the calls that it misses for a hang.
void recording_give_up(int error);
