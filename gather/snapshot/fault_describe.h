// Says in words why a rank failed.
#pragma once

#include "gather/inspect/address_space.h"
#include "signal-handler/shm/fault.h"
#include "tree-merge/model/exit_reason.h"

// "SIGSEGV", interned.
const char *fault_signal_name(int signal);

// What a rank that left without a signal did: "called exit(1) before MPI_Finalize". Else NULL.
struct exit_reason fault_exit_reason(const struct fault *fault);

// "write to unmapped address 0x0", interned, or NULL if there is nothing to add. `message` is what
// the rank left in its shared memory, and `stack_top` its failing thread's outermost stack pointer.
const char *fault_describe(const struct fault *fault, const char *message, pid_t pid,
                           const struct address_space *space, uint64_t stack_top);
