#include "signal-handler/libatp/delivery/sigaction_wrap.h"

#include <errno.h>

#include "signal-handler/arch/signal_entry.h"
#include "signal-handler/libatp/next_function.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

#define WRITE_RETRY_INTERVAL (MILLISECOND / 10)

// A writer fills the spare copy and then switches to it, so a handler never takes a lock.
static struct entry {
    bool caught;
    _Atomic unsigned current;
    struct sigaction copies[2];
} table[NSIG];
static atomic_flag writing;
static pid_t table_owner; // a child of vfork shares the table, but not the kernel's dispositions

int libc_sigaction(int, const struct sigaction *, struct sigaction *) __asm__("__sigaction");

static struct sigaction *application_action(int signal) {
    return &table[signal].copies[table[signal].current];
}

// After a stack overflow, only the alternate stack has room for SIGSEGV.
bool sigaction_wrap_switches_stack(int signal, const struct sigaction *action) {
    return action->sa_flags & SA_ONSTACK || (signal == SIGSEGV && !signals_are_emulated());
}

// An ignored signal is really ignored, so that it stays so across exec.
static struct sigaction kernel_action(int signal, const struct sigaction *action) {
    struct sigaction ours = *action;
    if (action->sa_handler == SIG_IGN)
        return ours;
    if (action->sa_handler == SIG_DFL) {
        ours.sa_flags = SA_RESTART | SA_ONSTACK;
        sigfillset(&ours.sa_mask);
        sigdelset(&ours.sa_mask, COMMAND_SIGNAL);
    } else if (sigaction_wrap_switches_stack(signal, action)) {
        ours.sa_flags |= SA_ONSTACK;
        sigfillset(&ours.sa_mask);
    }
    ours.sa_sigaction = signal_entry;
    ours.sa_flags |= SA_SIGINFO;
    if (table[signal].caught)
        ours.sa_flags &= (int)~SA_RESETHAND;
    return ours;
}

static int install(int signal, const struct sigaction *action, struct sigaction *old) {
    struct sigaction ours = kernel_action(signal, action);
    table[signal].copies[!table[signal].current] = *action;
    table[signal].current = !table[signal].current;
    return libc_sigaction(signal, &ours, old);
}

static int replace(int signal, const struct sigaction *action, struct sigaction *old) {
    sigset_t previous = signals_block_all();
    while (atomic_flag_test_and_set(&writing))
        clock_pause(WRITE_RETRY_INTERVAL);
    struct sigaction before = *application_action(signal), held = {.sa_sigaction = signal_entry};
    // Code that got our handler from the kernel and puts it back means "as it was".
    int result =
        action && action->sa_sigaction != signal_entry ? install(signal, action, &held) : 0;
    atomic_flag_clear(&writing);
    signals_restore(&previous);
    if (old && result == 0)
        *old = table[signal].caught || held.sa_sigaction == signal_entry ? before : held;
    return result;
}

static bool asks_for_alternate_stack(const struct sigaction *action) {
    return action && action_has_handler(action) && action->sa_flags & SA_ONSTACK &&
           !signals_are_emulated();
}

void sigaction_wrap_take_over(void) {
    table_owner = getpid();
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction found;
        if (table[signal].caught || libc_sigaction(signal, NULL, &found) != 0)
            continue;
        table[signal].caught = signal_name(signal) != NULL;
        if (table[signal].caught || asks_for_alternate_stack(&found))
            replace(signal, &found, NULL);
    }
}

void sigaction_wrap_take_over_one(int signal) {
    struct sigaction found;
    table_owner = getpid();
    table[signal].caught = libc_sigaction(signal, NULL, &found) == 0;
    if (table[signal].caught)
        replace(signal, &found, NULL);
}

void sigaction_wrap_after_fork(void) {
    table_owner = getpid();
    atomic_flag_clear(&writing);
}

struct sigaction sigaction_wrap_action(int signal) {
    return *application_action(signal);
}

struct sigaction sigaction_wrap_deliver(int signal) {
    struct sigaction action = *application_action(signal);
    if (action.sa_flags & SA_RESETHAND && table[signal].caught && table_owner == getpid())
        replace(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return action;
}

void sigaction_wrap_restore_default(int signal) {
    libc_sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static bool is_signal(int signal) {
    return signal > 0 && signal < NSIG;
}

static bool is_caught(int signal) {
    return is_signal(signal) && table[signal].caught;
}

static bool goes_into_table(int signal, const struct sigaction *action) {
    return table_owner && is_signal(signal) &&
           (table[signal].caught || asks_for_alternate_stack(action)) && table_owner == getpid();
}

static int change(int signal, const struct sigaction *action, struct sigaction *old) {
    if (goes_into_table(signal, action))
        return replace(signal, action, old);
    int result = NEXT_FUNCTION(change, "sigaction")(signal, action, old);
    if (result == 0 && old && old->sa_sigaction == signal_entry)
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

static sighandler_t change_bsd(int signal, sighandler_t handler) {
    return change_simply(signal, handler, SA_RESTART);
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
    return is_caught(signal) ? change(signal, &(struct sigaction){.sa_handler = SIG_IGN}, NULL)
                             : NEXT_FUNCTION(ignore, "sigignore")(signal);
}

static sighandler_t as_application_knows(int signal, sighandler_t handler) {
    return (void *)handler == signal_entry ? application_action(signal)->sa_handler : handler;
}

// A signal that ATP does not catch is left to the function of the same name.
#define WRAP(name, change_caught) \
    static sighandler_t call_##name(int signal, sighandler_t handler) { \
        if (is_caught(signal)) \
            return change_caught(signal, handler); \
        return as_application_knows(signal, NEXT_FUNCTION(change_caught, #name)(signal, handler)); \
    } \
    EXPORT_AS(name, call_##name)

WRAP(signal, change_bsd);
WRAP(bsd_signal, change_bsd);
WRAP(ssignal, change_bsd);
WRAP(sysv_signal, change_sysv);
WRAP(__sysv_signal, change_sysv);
WRAP(sigset, change_and_unblock);
EXPORT_AS(sigaction, change);
EXPORT_AS(sigignore, ignore);
