// A thread that faults with the fault's signal blocked is killed by the kernel at once, with no
// chance to report. So while the application's handler for a fault runs, SIGSEGV and SIGBUS only
// seem blocked: sigprocmask and its relatives show them so, and libatp does what the kernel would.
// Async-signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// A thread's masks, as the kernel's bits. All zero if it has not pretended.
struct pretence {
    uint64_t seeming, actual;
};

// Gives the calling thread this mask, or if it may `pretend`, what seems to be. That lasts until
// the mask is next set, as by the handler's return or by siglongjmp. Returns the earlier pretence,
// to be resumed on return.
struct pretence fault_mask_set(const sigset_t *mask, bool pretend);
void fault_mask_resume(struct pretence earlier);

// Whether the code that `signal` has interrupted believes it to be blocked.
bool fault_mask_seems_to_block(const ucontext_t *context, int signal);

// Turns a mask that the calling thread had into the one that it seemed to have.
void fault_mask_translate(sigset_t *mask);
