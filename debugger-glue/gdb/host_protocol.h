// What atp-gdb and atp-gdb-host, which run on different hosts, must agree on.
#pragma once

#include <signal.h>

// `atp-gdb-host probe` answers with a line of this word and one letter for each rank.
#define PROBE_ANSWER "atp-gdb-host found: "
enum { PROBE_LIVE = 'L', PROBE_CORE = 'C', PROBE_GONE = 'G' };

// Bytes in gdb's input that the relay takes out, and turns into signals.
enum {
    RELAY_INTERRUPT_GDB = 0x03,
    RELAY_STOP_RANK = 0x1a,
};

// How a running rank is made to stop in gdb. SIGINT would kill a rank that had just stopped by
// itself, as soon as gdb detached. This one is ignored by default. A rank that blocks it gets
// SIGSTOP.
#define STOP_SIGNAL SIGURG
#define STOP_SIGNAL_NAME "SIGURG"

// Opens the line in which atp-gdb-host says that the program of a core is gone or was rebuilt.
#define PROGRAM_WARNING "warning: the program "
