// Checking what the environment said of this rank against MPI_COMM_WORLD.
#pragma once

// After MPI_Init, and before the recorder starts. If MPI disagrees, the rank leaves its agent for
// that of the job that it really is in. Nothing is sent to other ranks, which may run without ATP.
void world_confirm_rank(void);
