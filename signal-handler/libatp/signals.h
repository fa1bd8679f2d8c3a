// The signals that libatp catches, and blocking and sending signals. Async-signal-safe, except for
// the preparation.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

void signals_prepare(void);

// Whether valgrind delivers them, and not the kernel.
bool signals_are_emulated(void);

// Sends the calling thread a signal, with this siginfo if that can be done.
void signal_send_to_self(siginfo_t *info);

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

// These go to the kernel, since libatp's own wrappers show what the application should see.
enum { KERNEL_MASK_SIZE = NSIG / 8 };

static inline sigset_t signals_swap_mask(const sigset_t *mask) {
    sigset_t previous = {0};
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, mask, &previous, KERNEL_MASK_SIZE);
    return previous;
}

static inline sigset_t signals_blocked(void) {
    return signals_swap_mask(NULL);
}

// Returns the thread's previous mask.
static inline sigset_t signals_block_all(void) {
    sigset_t all;
    sigfillset(&all);
    return signals_swap_mask(&all);
}

static inline void signals_restore(const sigset_t *previous) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, previous, NULL, KERNEL_MASK_SIZE);
}

static inline long signals_swap_stack(const stack_t *stack, stack_t *previous) {
    return syscall(SYS_sigaltstack, stack, previous);
}
