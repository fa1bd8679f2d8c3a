// Leading MPI's calls through the recorder for the library's ABI.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "signal-handler/libatp/mpi/trampolines.h"

// The target of a call's trampoline at first. It chooses the lasting one: the recorder's wrapper if
// there is one for this definition, and otherwise the definition.
HIDDEN void recording_first_call(void);

// After MPI_Init: loads the recorder for the started library. False if there is none.
bool recording_start(void);

// After MPI_Init: the started library's MPI_COMM_WORLD, or 0 if its ABI is unknown.
uintptr_t recording_world_handle(void);

// Some calls could not be redirected, for this errno. Says so, and starts no recorder afterwards,
// since it would take the calls that it misses for a hang.
void recording_give_up(int error);

// Puts the beginning or end of MPI_Finalize into the trace, if there is one.
void recording_note_finalize(uintptr_t return_address, bool has_returned);
