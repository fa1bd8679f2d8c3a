// The signals that libatp catches, and blocking signals. Async-signal-safe.
#pragma once

#include <signal.h>
#include <stdbool.h>

// NULL for a signal that libatp does not catch.
static inline const char *signal_name(int signal) {
#define NAMED(signal) [signal] = #signal
    static const char *const names[NSIG] = {NAMED(SIGSEGV), NAMED(SIGBUS),  NAMED(SIGFPE),
                                            NAMED(SIGILL),  NAMED(SIGABRT), NAMED(SIGTRAP),
                                            NAMED(SIGSYS),  NAMED(SIGXCPU), NAMED(SIGXFSZ),
                                            NAMED(SIGTERM), NAMED(SIGINT)};
#undef NAMED
    return signal > 0 && signal < NSIG ? names[signal] : NULL;
}

// Whether a launcher or a user sends it to tell a rank to end.
static inline bool signal_is_termination(int signal) {
    return signal == SIGTERM || signal == SIGINT;
}

// A handler for such a signal that takes long, or exits, is no sign of a crash.
static inline bool signal_may_ask_for_checkpoint(int signal) {
    return signal == SIGXCPU || signal == SIGXFSZ || signal_is_termination(signal);
}

// Returns the thread's previous mask.
static inline sigset_t signals_block_all(void) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    return previous;
}

static inline void signals_restore(const sigset_t *previous) {
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}
