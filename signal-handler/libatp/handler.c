#include "signal-handler/libatp/handler.h"

#include <errno.h>

#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/sigaction_wrap.h"
#include "signal-handler/libatp/sigterm.h"
#include "signal-handler/libatp/state.h"

// The fault that this thread last gave to the application's handler.
static PER_THREAD struct {
    struct fault fault;
    const ucontext_t *context; // valid while the handler runs
    volatile uint64_t *canary; // in our frame under the handler; NULL once that has returned
    uint64_t low;              // of the stack that the handler runs on
} pending;

enum { CANARY = 0x41545021, UNKNOWN_STACK = 64 << 10 };

// A handler may leave by longjmp or an exception, which we do not see. But then the stack
// pointer is no longer under our frame on the alternate stack.
static bool is_in_handler(uint64_t sp) {
    return pending.canary && sp >= pending.low && sp < (uintptr_t)pending.canary &&
           *pending.canary == CANARY;
}

bool handler_report_pending(void) {
    if (!is_in_handler((uintptr_t)__builtin_frame_address(0)))
        return false;
    crash_report(&pending.fault, pending.context, NULL);
    return true;
}

bool handler_is_warning(int signal) {
    return signal == SIGXCPU || signal == SIGXFSZ || sigterm_is_like(signal);
}

static void show_handling(struct rank_shm *shm) {
    pid_t holder = 0;
    if (!atomic_compare_exchange_strong(&shm->handling.tid, &holder, pending.fault.tid) &&
        holder != pending.fault.tid)
        return;
    if (shm->stage == STAGE_NONE)
        crash_keep_message(&pending.fault, NULL);
    shm->handling.fault = pending.fault;
    shm->handling.low = pending.low;
    shm->handling.high = (uintptr_t)pending.canary;
    shm->handling.serial++;
}

static void call_handler(const struct sigaction *action, siginfo_t *info, ucontext_t *context,
                         int saved_errno) {
    volatile uint64_t canary = CANARY;
    bool outermost = !is_in_handler(context->uc_mcontext.gregs[REG_RSP]) &&
                     !handler_is_warning(info->si_signo) && rank_is_active();
    if (outermost) {
        uint64_t here = (uintptr_t)&canary, base = (uintptr_t)context->uc_stack.ss_sp;
        fault_from_signal(&pending.fault, info, context);
        pending.context = context;
        pending.low = here - base < context->uc_stack.ss_size ? base : here - UNKNOWN_STACK;
        pending.canary = &canary;
        show_handling(rank.shm);
    }
    errno = saved_errno;
    // The kernel passes all three arguments whatever SA_SIGINFO says, and some handlers know it.
    action->sa_sigaction(info->si_signo, info, context);
    if (outermost) {
        pid_t holder = pending.fault.tid;
        pending.canary = NULL;
        atomic_compare_exchange_strong(&rank.shm->handling.tid, &holder, 0);
    }
}

// After a stack overflow, the kernel could not have run a handler that has no stack of its own.
static bool has_room_for_handler(const struct sigaction *action, const siginfo_t *info,
                                 const ucontext_t *context) {
    enum { NEAR = 64 << 10, SIGNAL_FRAME = 2048 };
    uint64_t sp = context->uc_mcontext.gregs[REG_RSP];
    if (info->si_signo != SIGSEGV || info->si_code <= 0 || action->sa_flags & SA_ONSTACK ||
        (uintptr_t)info->si_addr - (sp - NEAR) > 2 * (uint64_t)NEAR)
        return true;
    // With an invalid `how`, this call only tells whether the memory can be read.
    return syscall(SYS_rt_sigprocmask, -1, sp - SIGNAL_FRAME, NULL, sizeof(uint64_t)) == 0 ||
           errno != EFAULT;
}

static void report_signal(const siginfo_t *info, const ucontext_t *context) {
    struct fault fault;
    fault_from_signal(&fault, info, context);
    const uint64_t *now = fault.registers.value, *before = pending.fault.registers.value;
    if (is_in_handler(now[REGISTER_SP])) {
        crash_report(&pending.fault, pending.context, NULL);
        return;
    }
    // A signal that its handler raised again arrives where the first one did, but says less.
    bool raised_again = fault.sender == rank.pid && fault.signal == pending.fault.signal &&
                        now[REGISTER_PC] == before[REGISTER_PC] &&
                        now[REGISTER_SP] == before[REGISTER_SP];
    crash_report(raised_again ? &pending.fault : &fault, context, NULL);
}

// The signal is queued again with its own siginfo and arrives when the handler returns, so the
// parent and a core file see what they would have seen without us.
static void die_on_return(siginfo_t *info, ucontext_t *context) {
    int signal = info->si_signo;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    sigaction_wrap_surrender(signal);
    sigdelset(&context->uc_sigmask, signal);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), signal, info) != 0)
        raise(signal);
}

static void unwind_on_command(const ucontext_t *context) {
    struct rank_shm *shm = rank.shm;
    if (!self_unwind(context, true, &shm->commanded.trace))
        shm->commanded.trace.depth = 0;
    futex_post(&shm->commanded.tid, syscall(SYS_gettid));
}

static bool obey_command(const siginfo_t *info, ucontext_t *context) {
    if (info->si_signo != COMMAND_SIGNAL || info->si_code != SI_QUEUE)
        return false;
    int order = info->si_value.sival_int;
    if (order == COMMAND_DIE)
        die_on_return(&(siginfo_t){.si_signo = rank.shm->fault.signal, .si_code = SI_QUEUE},
                      context);
    if (order == COMMAND_UNWIND)
        unwind_on_command(context);
    return order == COMMAND_DIE || order == COMMAND_UNWIND;
}

void handler_on_signal(int signal, siginfo_t *info, void *context) {
    int saved_errno = errno;
    if (!self_unwind_intercept(info) && !obey_command(info, context)) {
        struct sigaction action = sigaction_wrap_deliver(signal);
        if (sigterm_is_like(signal))
            sigterm_announce(action.sa_handler == SIG_DFL);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            has_room_for_handler(&action, info, context)) {
            call_handler(&action, info, context, saved_errno);
            return;
        }
        if (action.sa_handler != SIG_IGN) {
            if (!sigterm_is_like(signal))
                report_signal(info, context);
            die_on_return(info, context);
        }
    }
    errno = saved_errno;
}
