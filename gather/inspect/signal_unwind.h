// Where ptrace is denied, a rank under ATP is signalled, and its threads unwind themselves.
#pragma once

#include "gather/inspect/rank_capture.h"

// A signal ends most sleeps early, and a thread that runs may be just about to sleep.
enum signal_whom {
    SIGNAL_UNNOTICING, // threads that run, or whose sleep would go on
    SIGNAL_WAITING,    // of those that run, only the ones in MPI: nobody has asked for this look
    SIGNAL_ALL,        // the job is ending anyway
};

// Fills in the threads that the last capture could not read.
void signal_unwind(struct rank_capture *rank, enum signal_whom whom);

// Whether a thread has a handler for COMMAND_SIGNAL, and does not block it.
bool thread_takes_commands(pid_t tid);
