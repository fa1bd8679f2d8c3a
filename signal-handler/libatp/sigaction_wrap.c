#include "signal-handler/libatp/sigaction_wrap.h"

#include <errno.h>

#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

#define WRITE_RETRY_INTERVAL (MILLISECOND / 10)

static void (*our_handler)(int, siginfo_t *, void *);

// A writer fills the spare copy and then switches to it, so a handler never takes a lock.
static struct entry {
    bool caught;
    _Atomic unsigned current;
    struct sigaction copies[2];
} table[NSIG];
static atomic_flag writing;
static pid_t table_owner; // a child of vfork shares the table, but not the kernel's dispositions

// The sigaction under ours: glibc's, or another tool's wrapper.
static int (*next_sigaction)(int, const struct sigaction *, struct sigaction *);
int libc_sigaction(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction");

// Constructors that run before ours get glibc's directly.
static int real_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    return (next_sigaction ? next_sigaction : libc_sigaction)(signal, action, old);
}

static struct sigaction *application_action(int signal) {
    return &table[signal].copies[table[signal].current];
}

// The kernel applies the application's mask and flags, so its handler runs as it would have.
// An ignored signal is really ignored, so that it stays so across exec.
static int install(int signal, const struct sigaction *action) {
    struct sigaction ours = *action;
    if (action->sa_handler == SIG_DFL) {
        sigemptyset(&ours.sa_mask);
        ours.sa_flags = SA_RESTART;
    }
    if (action->sa_handler != SIG_IGN) {
        ours.sa_sigaction = our_handler;
        // A handler that writes a checkpoint may need all of the thread's own stack.
        int stack =
            signal_may_ask_for_checkpoint(signal) && action->sa_handler != SIG_DFL ? 0 : SA_ONSTACK;
        ours.sa_flags = (int)((ours.sa_flags | SA_SIGINFO | stack) & ~SA_RESETHAND);
    }
    table[signal].copies[!table[signal].current] = *action;
    table[signal].current = !table[signal].current;
    return libc_sigaction(signal, &ours, NULL);
}

static int replace(int signal, const struct sigaction *action, struct sigaction *old) {
    sigset_t previous = signals_block_all();
    while (atomic_flag_test_and_set(&writing))
        clock_pause(WRITE_RETRY_INTERVAL);
    struct sigaction before = *application_action(signal);
    // Code that got our handler from the kernel and puts it back means "as it was".
    int result = action && action->sa_sigaction != our_handler ? install(signal, action) : 0;
    atomic_flag_clear(&writing);
    signals_restore(&previous);
    if (old)
        *old = before;
    return result;
}

void sigaction_wrap_take_over(void (*handler)(int, siginfo_t *, void *)) {
    our_handler = handler;
    next_sigaction = rank_next_symbol("sigaction");
    table_owner = getpid();
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction found;
        table[signal].caught = signal_name(signal) && libc_sigaction(signal, NULL, &found) == 0 &&
                               replace(signal, &found, NULL) == 0;
    }
}

void sigaction_wrap_after_fork(void) {
    table_owner = getpid();
    atomic_flag_clear(&writing);
}

struct sigaction sigaction_wrap_deliver(int signal) {
    struct sigaction action = *application_action(signal);
    if (action.sa_flags & SA_RESETHAND && table_owner == getpid())
        replace(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return action;
}

void sigaction_wrap_restore_default(int signal) {
    libc_sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static bool is_caught(int signal) {
    return signal > 0 && signal < NSIG && table[signal].caught;
}

static int change(int signal, const struct sigaction *action, struct sigaction *old) {
    if (is_caught(signal) && table_owner == getpid())
        return replace(signal, action, old);
    int result = real_sigaction(signal, action, old);
    if (result == 0 && old && is_caught(signal) && old->sa_sigaction == our_handler)
        *old = *application_action(signal);
    return result;
}

// glibc's signal() and its relatives do not go through the sigaction that we export.
static sighandler_t change_simply(int signal, sighandler_t handler, unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    if (!(flags & SA_NODEFER))
        sigaddset(&action.sa_mask, signal);
    if (handler == SIG_ERR)
        errno = EINVAL;
    return handler != SIG_ERR && change(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

sighandler_t libc_signal(int, sighandler_t) __asm__("ssignal");

// glibc's own knows what siginterrupt() has asked for, so it serves the other signals.
static sighandler_t change_bsd(int signal, sighandler_t handler) {
    return is_caught(signal) ? change_simply(signal, handler, SA_RESTART)
                             : libc_signal(signal, handler);
}

static sighandler_t change_sysv(int signal, sighandler_t handler) {
    return change_simply(signal, handler, SA_RESETHAND | SA_NODEFER);
}

static sighandler_t change_and_unblock(int signal, sighandler_t handler) {
    struct sigaction action = {.sa_handler = handler}, old;
    sigset_t one, before;
    sigemptyset(&one);
    if (sigaddset(&one, signal) != 0 || change(signal, handler == SIG_HOLD ? NULL : &action, &old))
        return SIG_ERR;
    sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &before);
    return sigismember(&before, signal) ? SIG_HOLD : old.sa_handler;
}

static int ignore(int signal) {
    return change(signal, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

#define EXPORT_AS(name, function) \
    EXPORTED extern __typeof__(function) wrapped_##name __asm__(#name) \
        __attribute__((alias(#function)))

EXPORT_AS(sigaction, change);
EXPORT_AS(signal, change_bsd);
EXPORT_AS(bsd_signal, change_bsd);
EXPORT_AS(sysv_signal, change_sysv);
EXPORT_AS(__sysv_signal, change_sysv);
EXPORT_AS(sigset, change_and_unblock);
EXPORT_AS(sigignore, ignore);
