// The processes that MPI_Comm_spawn has started on this host.
#pragma once

#include "gather/waits/scene.h"

// Those beside the ranks, under the launcher's daemon, that are not known to be through MPI_Init.
// The caller frees the items.
pid_list spawned_find_starting(const struct scene *scene);
