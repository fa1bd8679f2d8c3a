#include "signal-handler/libatp/delivery/handler.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/time.h>

#include "common/log.h"
#include "common/memory.h"
#include "signal-handler/arch/signal_entry.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/delivery/altstack.h"
#include "signal-handler/libatp/delivery/fault_mask.h"
#include "signal-handler/libatp/delivery/pending_fault.h"
#include "signal-handler/libatp/delivery/sigaction_wrap.h"
#include "signal-handler/libatp/delivery/signal_frame.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/wrapper_task.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

// `is_reported` lies on the caller's stack.
__attribute__((noinline)) static void report_pending(void *is_reported) {
    int saved = errno;
    ucontext_t context;
    struct registers registers;
    getcontext(&context);
    registers_from_context(&registers, &context);
    const struct fault *fault = pending_fault_around(&registers, false, (uintptr_t)is_reported);
    if (fault)
        crash_report(fault, NULL);
    errno = saved;
    *(bool *)is_reported = fault != NULL;
}

bool handler_report_pending(void) {
    bool is_reported;
    altstack_call_with_room(report_pending, &is_reported);
    return is_reported;
}

// Rust aborts on an alternate stack that has no room for the frame of a second signal.
void handler_before_abort(void) {
    if (altstack_is_foreign() && sigaction_wrap_action(SIGABRT).sa_handler == SIG_DFL &&
        handler_report_pending())
        sigaction_wrap_restore_default(SIGABRT);
}

// The mask that the kernel would have given the handler.
__attribute__((noinline)) static struct pretence
set_mask(const struct sigaction *action, int signal, const ucontext_t *context, bool pretend) {
    sigset_t mask = {0};
    if (sigaction_wrap_switches_stack(signal, action)) {
        memcpy(&mask, &context->uc_sigmask, KERNEL_MASK_SIZE);
        fault_mask_translate(&mask);
        sigdelset(&mask, signal); // sigsuspend leaves the mask from before it in the context
        sigorset(&mask, &mask, &action->sa_mask);
        if (!(action->sa_flags & SA_NODEFER))
            sigaddset(&mask, signal);
    } else {
        mask = signals_blocked();
    }
    return fault_mask_set(&mask, pretend);
}

static void call_handler(const struct sigaction *action, siginfo_t *info, ucontext_t *context,
                         int saved_errno) {
    int signal = info->si_signo;
    bool is_fault =
        signal_name(signal) && !signal_may_ask_for_checkpoint(signal) && rank_is_active();
    struct handler_call call;
    if (is_fault)
        pending_fault_begin(&call, info, context);
    struct pretence earlier =
        set_mask(action, signal, context, is_fault && !handler_bypasses_libc(action));
    altstack_hide(&context->uc_stack);
    errno = saved_errno;
    // The kernel passes all three arguments whatever SA_SIGINFO says, and some handlers know it.
    action->sa_sigaction(signal, info, context);
    altstack_unhide(&context->uc_stack); // the kernel restores it on return
    fault_mask_resume(earlier);
    if (is_fault)
        pending_fault_end(&call);
}

// The signal is queued again with its own siginfo and arrives when the handler returns, so the
// parent and a core file see what they would have seen without us.
static void die_on_return(siginfo_t *info, ucontext_t *context) {
    signals_block_all();
    sigaction_wrap_restore_default(info->si_signo);
    sigdelset(&context->uc_sigmask, info->si_signo);
    signal_send_to_self(info);
}

struct delivery {
    const siginfo_t *info;
    const ucontext_t *context;
};

// What ends a handler matters less than the fault that it was called for.
__attribute__((noinline)) static void report_signal(void *argument) {
    const struct delivery *delivery = argument;
    struct fault fault;
    fault_from_signal(&fault, delivery->info, delivery->context);
    const struct fault *first =
        pending_fault_around(&fault.registers, true, fault.registers.value[REGISTER_SP]);
    crash_report(first ? first : pending_fault_original(&fault, true), NULL);
}

static void crash(siginfo_t *info, ucontext_t *context) {
    if (rank_is_active())
        altstack_call_with_room(report_signal, &(struct delivery){info, context});
    die_on_return(info, context);
}

// As the kernel does, which sends SIGSEGV when it cannot deliver another signal.
__attribute__((noinline)) static void crash_for_lack_of_stack(siginfo_t *info,
                                                              ucontext_t *context) {
    siginfo_t undeliverable = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    crash(info->si_signo == SIGSEGV ? info : &undeliverable, context);
}

// As the kernel does: a fault kills, and a signal that was sent waits until it is unblocked.
static void treat_as_blocked(siginfo_t *info, ucontext_t *context) {
    bool is_notice = info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO;
    if (info->si_code > 0 && !is_notice) {
        crash(info, context);
        return;
    }
    signals_block_all();
    fault_mask_translate(&context->uc_sigmask);
    if (info->si_code == SI_USER) // any thread may take it
        kill(getpid(), info->si_signo);
    else
        signal_send_to_self(info);
}

static void unwind_on_command(const ucontext_t *context) {
    struct rank_shm *shm = rank.shm;
    struct registers registers;
    registers_from_context(&registers, context);
    if (!self_unwind(&registers, true, &shm->commanded.trace))
        shm->commanded.trace.depth = 0;
    futex_post(&shm->commanded.tid, syscall(SYS_gettid));
}

// Careful handlers set an alarm against their own deadlock, and that decides how the rank ends.
static bool awaits_alarm(void) {
    struct itimerval alarm;
    return syscall(SYS_getitimer, ITIMER_REAL, &alarm) == 0 && timerisset(&alarm.it_value) &&
           !timerisset(&alarm.it_interval);
}

static void die_on_command(ucontext_t *context) {
    int signal = rank.shm->fault.signal;
    if (!awaits_alarm())
        die_on_return(
            &(siginfo_t){.si_signo = signal_name(signal) ? signal : SIGKILL, .si_code = SI_QUEUE},
            context);
}

__attribute__((noinline)) static bool obey_command(const siginfo_t *info, ucontext_t *context) {
    if (info->si_signo != COMMAND_SIGNAL || info->si_code != SI_QUEUE)
        return false;
    int command = info->si_value.sival_int;
    if (command == COMMAND_DIE)
        die_on_command(context);
    if (command == COMMAND_UNWIND)
        unwind_on_command(context);
    return command == COMMAND_DIE || command == COMMAND_UNWIND;
}

static void announce_termination(int signal, bool fatal) {
    bool is_rank = rank_is_active() && agent_client_has_joined();
    if (signal == SIGTERM && (!is_rank || rank.shm->refused == FLAG_SET))
        wrapper_task_announce_sigterm(fatal);
    if (!is_rank)
        return;
    log_pieces("got ", signal_name(signal), fatal ? "" : ", which the program handles", NULL);
    rank.life.terminated_at = clock_now();
    agent_client_notify(EVENT_SIGTERM,
                        fatal ? MIN(sigterm_patience(&rank.launch), rank.settings.max_analysis_time)
                              : 0);
}

static void take_default_action(siginfo_t *info, ucontext_t *context) {
    if (signal_is_termination(info->si_signo))
        die_on_return(info, context);
    else
        crash(info, context);
}

// Once a handler has returned, abort() restores the default action past our wrappers and raises the
// signal again.
__attribute__((noinline)) static void report_if_aborting(void *argument) {
    enum { DEPTH_OF_ABORT = 4 }; // above pthread_kill, its helper and raise
    const struct delivery *delivery = argument;
    const struct link_map *libc = loaded_elf_containing(gnu_get_libc_version);
    const Elf64_Sym *symbol = libc ? loaded_elf_definition(loaded_elf_of(libc), "abort") : NULL;
    int saved_errno = errno;
    struct registers registers;
    registers_from_context(&registers, delivery->context);
    if (symbol && self_unwind_has_caller(&registers, libc->l_addr + symbol->st_value,
                                         symbol->st_size, DEPTH_OF_ABORT))
        report_signal(argument);
    errno = saved_errno;
}

static void deliver(int signal, siginfo_t *info, ucontext_t *context) {
    int saved_errno = errno;
    struct sigaction action = sigaction_wrap_deliver(signal);
    if (signal_is_termination(signal))
        announce_termination(signal, action.sa_handler == SIG_DFL);
    if (action_has_handler(&action)) {
        call_handler(&action, info, context, saved_errno);
        if (signal == SIGABRT && info->si_code == SI_TKILL && rank_is_active())
            altstack_call_with_room(report_if_aborting, &(struct delivery){info, context});
        return;
    }
    if (action.sa_handler == SIG_DFL)
        take_default_action(info, context);
    errno = saved_errno;
}

ptrdiff_t handler_place_frame(int signal, siginfo_t *info, ucontext_t *context, char *frame) {
    struct sigaction action = sigaction_wrap_action(signal);
    bool runs_handler = action_has_handler(&action) && !fault_mask_seems_to_block(context, signal);
    return runs_handler ? signal_frame_place(&action, context, frame) : 0;
}

void handler_on_signal(int signal, siginfo_t *info, ucontext_t *context, ptrdiff_t shift) {
    int saved_errno = errno;
    bool is_for_atp =
        signal_name(signal) && (self_unwind_intercept(info) || obey_command(info, context));
    if (is_for_atp) {
        errno = saved_errno;
    } else if (fault_mask_seems_to_block(context, signal)) {
        treat_as_blocked(info, context);
        errno = saved_errno;
    } else if (shift == FRAME_HAS_NO_ROOM) {
        crash_for_lack_of_stack(info, context);
    } else {
        deliver(signal, info, context);
    }
}
