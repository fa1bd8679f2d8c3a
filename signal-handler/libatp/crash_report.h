// What a failing rank does: announce, unwind, wait. Async-signal-safe, except for the preparation.
#pragma once

#include "signal-handler/shm/rank_shm.h"

void crash_prepare(void);
void crash_after_fork(void);

// Whether any thread of this rank has failed.
bool crash_has_happened(void);

// Describes a signal. `info` and `context` are what its handler was given.
void fault_from_signal(struct fault *fault, const siginfo_t *info, const ucontext_t *context);

// Puts the text that explains a fault into the shared memory: `message`, or else the uncaught
// exception or glibc's reason to abort.
void crash_keep_message(const struct fault *fault, const char *message);

// Reports the fault and returns once the agent lets the rank go, or is gone, or time is up.
// If there will be no report, it prints why. Only a rank's first failure is reported. `message` may
// be NULL.
void crash_report(const struct fault *fault, const char *message);

// The same for an exit or abort that raises no signal, with the caller's stack.
void crash_report_exit(enum trigger trigger, int exit_kind, int code, const char *message);

// If another thread has failed, waits for it to end the process. Without ATP it would have done
// so already, and this thread must not overtake it with another exit status.
void crash_yield_to_failing_thread(void);
