// Stands between the prompt of atp-gdb and one gdb, on the rank's host. gdb reads no commands while
// it is busy, and a remote shell carries no signals, so the relay makes signals of two bytes.
#pragma once

#include <stdint.h>

#include "common/error.h"
#include <sys/types.h>

// Runs gdb until it ends, and makes it detach when standard input ends. `rank` is 0 for a core.
bool relay_run(char *const *gdb, pid_t rank, uint64_t start, struct error *error);
