// Stands between the prompt of atp-gdb and one gdb, on the rank's host. gdb reads no commands
// while it is busy, and a remote shell carries no signals, so the relay makes signals of two bytes.
#pragma once

#include <signal.h>
#include <stdint.h>

#include "common/error.h"

enum {
    RELAY_INTERRUPT_GDB = 0x03,
    RELAY_STOP_RANK = 0x1a,
};

// How a running rank is made to stop in gdb. SIGINT would kill a rank that had just stopped by
// itself, as soon as gdb detached. This one is ignored by default. A rank that blocks it gets
// SIGSTOP.
#define STOP_SIGNAL SIGURG
#define STOP_SIGNAL_NAME "SIGURG"

// Runs gdb until it ends, and makes it detach when standard input ends. `rank` is 0 for a core.
bool relay_run(char *const *gdb, pid_t rank, uint64_t start, struct error *error);
