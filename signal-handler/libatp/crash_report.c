#include "signal-handler/libatp/crash_report.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "signal-handler/libatp/agent_client.h"
#include "signal-handler/libatp/cxx_exception.h"
#include "signal-handler/libatp/hold.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/state.h"

// glibc leaves the text of a failed assertion or heap check here, for the sake of core files.
static struct abort_message {
    unsigned size;
    char text[];
} * *abort_message;

static PER_THREAD bool has_failed;

void failure_prepare(void) {
    abort_message = dlvsym(RTLD_DEFAULT, "__abort_msg", "GLIBC_PRIVATE");
    dlerror();
}

void fault_from_signal(struct fault *fault, const siginfo_t *info, const ucontext_t *context) {
    bool sent = info->si_code <= 0;
    *fault = (struct fault){
        .trigger = TRIGGER_CRASH,
        .tid = (pid_t)syscall(SYS_gettid),
        .signal = info->si_signo,
        .code = info->si_code,
        .sender = sent ? info->si_pid : 0,
        .address = sent                       ? 0
                   : info->si_signo == SIGSYS ? (uintptr_t)info->si_syscall
                                              : (uintptr_t)info->si_addr,
        .trap = context->uc_mcontext.gregs[REG_TRAPNO],
        .trap_error = context->uc_mcontext.gregs[REG_ERR],
        .time = clock_wall(),
    };
    registers_from_context(&fault->registers, context);
}

static nanos release_deadline(void) {
    return clock_now() + rank.settings.max_analysis_time + rank.settings.hold_time;
}

void failure_keep_message(const struct fault *fault, const char *message) {
    if (!message && fault->signal == SIGABRT)
        message = uncaught_exception_text();
    if (!message && fault->signal == SIGABRT && abort_message && *abort_message)
        message = (*abort_message)->text;
    if (message)
        strncpy(rank.slot->message, message, sizeof rank.slot->message - 1);
    else
        rank.slot->message[0] = '\0';
}

void failure_give_way(void) {
    struct slot *slot = rank.slot;
    if (slot->stage == STAGE_NONE || has_failed || !rank_is_active())
        return;
    nanos deadline = release_deadline();
    while (!slot->released && clock_now() < deadline)
        futex_wait(&slot->released, 0, 200 * MILLISECOND);
    for (deadline = clock_now() + SECOND; clock_now() < deadline;)
        clock_pause(deadline - clock_now());
}

void failure_report(const struct fault *fault, const ucontext_t *context, const char *message) {
    if (!rank_is_active())
        return;
    struct slot *slot = rank.slot;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    uint32_t none = STAGE_NONE;
    if (atomic_compare_exchange_strong(&slot->stage, &none, STAGE_CLAIMED)) {
        has_failed = true;
        nanos deadline = release_deadline();
        failure_keep_message(fault, message);
        slot->fault = *fault;
        slot->stage = STAGE_ANNOUNCED;
        // Even an ignored failure is announced, so that what the launcher does next is no news.
        if (agent_link_ensure()) {
            agent_link_wake();
            if (!self_unwind(context, fault->signal != 0, &slot->trace))
                slot->trace.depth = 0;
            futex_post(&slot->stage, STAGE_UNWOUND);
            if (rank.settings.hold_time)
                hold_admit_debuggers();
            hold_while(&slot->released, 0, deadline);
        }
        futex_post(&slot->released, 1);
    }
    failure_give_way();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void failure_report_deed(enum trigger trigger, int way, int code, const char *message) {
    int saved = errno;
    ucontext_t context;
    getcontext(&context);
    struct fault fault = {.trigger = trigger,
                          .tid = (pid_t)syscall(SYS_gettid),
                          .code = code,
                          .way = way,
                          .time = clock_wall()};
    registers_from_context(&fault.registers, &context);
    failure_report(&fault, &context, message);
    errno = saved;
}
