// Says in words why a rank failed.
#pragma once

#include "gather/inspect/rank_capture.h"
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

// Gives the failure, which has its node and cause, the runtime's message or the rank's last words.
// A runtime's message becomes the cause too. Returns its `places`, as in struct last_words.
const char *fault_add_message(const struct report *report, const struct rank_capture *rank,
                              const struct rank_failure *own, struct failure *failure);

// The level in a thread's stack of the frame that the fault has interrupted, or 0 if the thread is
// not inside a handler for it.
uint64_t fault_level(const struct fault *fault, const struct trace *trace);

// Notes in the report each fault in whose handler a thread of the rank is, if it has not failed.
void fault_note_handlers(struct report *report, struct rank_capture *rank);
