// The PMIx helper: a small process that connects to the launcher's PMIx server as one of the host's
// ranks, and puts and gets keys for the agent.
//
// It is a process of its own because PMIx calls can block for seconds, and because Slurm kills a
// step whose PMIx client dies. Unless it is told to hang up, it stays connected until that rank is
// through MPI_Finalize or gone, whatever becomes of the agent: finalizing earlier hangs a rank in
// MPI_Finalize, and hides an early exit from Open MPI. It uses no events, fences or publishing,
// each of which breaks one launcher or another.
//
// The rank does not leave while a question is open. An answer that reaches a server which has no
// ranks any more makes it print errors, or deadlock (_process_dmdx_reply in PMIx 4.2).
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "gather/inspect/rank_capture.h"

enum helper_operation {
    HELPER_CONNECT, // answered with `host` and `hosts`, which is 0 on failure
    HELPER_PUT,     // not answered
    HELPER_GET,     // answered with HELPER_FOUND or HELPER_ABSENT
    HELPER_HANG_UP, // not answered
    HELPER_FOUND,
    HELPER_ABSENT,
};

// The header of a message in either direction; a value is the body.
struct helper_message {
    uint32_t operation, host, hosts;
    char key[48];
};

// Larger values fail in the daemons of Open MPI 4 and Slurm.
enum { HELPER_VALUE_LIMIT = 1000 * 1000 };

// Serves `socket`. It connects, as that rank, only when asked to.
__attribute__((noreturn)) void pmix_helper_serve(int socket, const struct target *target,
                                                 bool finalizes);
