#include "signal-handler/libatp/handler.h"

#include <errno.h>

#include "common/log.h"
#include "common/memory.h"
#include "common/readable.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/sigaction_wrap.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"
#include "stack_frames.h"

// How long a rank that SIGTERM is about to end waits for the agent to take its stacks.
#define TERMINATION_PATIENCE (2 * SECOND)

// The fault that this thread last gave to the application's handler.
static PER_THREAD struct {
    struct fault fault;
    const ucontext_t *context; // valid while the handler runs
    volatile uint64_t *canary; // in our frame under the handler; NULL once that has returned
    uint64_t low;              // of the stack that the handler runs on
} pending;

static volatile int published_signal; // which COMMAND_DIE makes the rank die of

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

// Lets the agent report the fault if the application's handler never ends.
static void publish_pending(struct rank_shm *shm) {
    shared_memory_update();
    pid_t holder = 0;
    if (!atomic_compare_exchange_strong(&shm->handling.tid, &holder, pending.fault.tid) &&
        holder != pending.fault.tid)
        return;
    published_signal = pending.fault.signal;
    if (!crash_has_happened())
        crash_keep_message(&pending.fault, NULL);
    shm->handling.fault = pending.fault;
    shm->handling.low = pending.low;
    shm->handling.high = (uintptr_t)pending.canary;
    shm->handling.serial++;
}

static void call_handler(const struct sigaction *action, siginfo_t *info, ucontext_t *context,
                         int saved_errno) {
    volatile uint64_t canary = CANARY;
    bool outermost = !is_in_handler(context_register(context, REGISTER_SP)) &&
                     !signal_may_ask_for_checkpoint(info->si_signo) && rank_is_active();
    if (outermost) {
        uint64_t here = (uintptr_t)&canary, base = (uintptr_t)context->uc_stack.ss_sp;
        fault_from_signal(&pending.fault, info, context);
        pending.context = context;
        pending.low = here - base < context->uc_stack.ss_size ? base : here - UNKNOWN_STACK;
        pending.canary = &canary;
        publish_pending(rank.shm);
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
    enum { NEAR = 64 << 10 };
    uint64_t sp = context_register(context, REGISTER_SP);
    bool faulted_near_sp = info->si_signo == SIGSEGV && info->si_code > 0 &&
                           (uintptr_t)info->si_addr - (sp - NEAR) <= 2 * (uint64_t)NEAR;
    return !faulted_near_sp || action->sa_flags & SA_ONSTACK ||
           address_is_readable(sp - SIGNAL_FRAME_SIZE);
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
    signals_block_all();
    sigaction_wrap_restore_default(signal);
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
    int command = info->si_value.sival_int;
    if (command == COMMAND_DIE)
        die_on_return(&(siginfo_t){.si_signo = published_signal, .si_code = SI_QUEUE}, context);
    if (command == COMMAND_UNWIND)
        unwind_on_command(context);
    return command == COMMAND_DIE || command == COMMAND_UNWIND;
}

static void announce_termination(int signal, bool fatal) {
    if (!rank_is_active() || !agent_client_has_joined())
        return;
    log_pieces("got ", signal_name(signal), fatal ? "" : ", which the program handles", NULL);
    rank.life.terminated_at = clock_now();
    agent_client_notify(EVENT_SIGTERM,
                        fatal ? MIN(TERMINATION_PATIENCE, rank.settings.max_analysis_time) : 0);
}

void handler_on_signal(int signal, siginfo_t *info, void *context) {
    int saved_errno = errno;
    if (!self_unwind_intercept(info) && !obey_command(info, context)) {
        struct sigaction action = sigaction_wrap_deliver(signal);
        if (signal_is_termination(signal))
            announce_termination(signal, action.sa_handler == SIG_DFL);
        if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            has_room_for_handler(&action, info, context)) {
            call_handler(&action, info, context, saved_errno);
            return;
        }
        if (action.sa_handler != SIG_IGN) {
            if (!signal_is_termination(signal))
                report_signal(info, context);
            die_on_return(info, context);
        }
    }
    errno = saved_errno;
}
