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

void crash_prepare(void) {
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

void crash_keep_message(const struct fault *fault, const char *message) {
    if (!message && fault->signal == SIGABRT)
        message = cxx_exception_text();
    if (!message && fault->signal == SIGABRT && abort_message && *abort_message)
        message = (*abort_message)->text;
    if (message)
        strncpy(rank.shm->message, message, sizeof rank.shm->message - 1);
    else
        rank.shm->message[0] = '\0';
}

void crash_give_way(void) {
    struct rank_shm *shm = rank.shm;
    if (shm->stage == STAGE_NONE || has_failed || !rank_is_active())
        return;
    nanos deadline = release_deadline();
    while (!shm->released && clock_now() < deadline)
        futex_wait(&shm->released, 0, 200 * MILLISECOND);
    for (deadline = clock_now() + SECOND; clock_now() < deadline;)
        clock_pause(deadline - clock_now());
}

void crash_report(const struct fault *fault, const ucontext_t *context, const char *message) {
    if (!rank_is_active())
        return;
    struct rank_shm *shm = rank.shm;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    uint32_t none = STAGE_NONE;
    if (atomic_compare_exchange_strong(&shm->stage, &none, STAGE_CLAIMED)) {
        has_failed = true;
        nanos deadline = release_deadline();
        crash_keep_message(fault, message);
        shm->fault = *fault;
        shm->stage = STAGE_ANNOUNCED;
        // Even an ignored failure is announced, so that what the launcher does next is no news.
        if (agent_client_ensure()) {
            agent_client_wake();
            if (!self_unwind(context, fault->signal != 0, &shm->trace))
                shm->trace.depth = 0;
            futex_post(&shm->stage, STAGE_UNWOUND);
            if (rank.settings.hold_time)
                hold_admit_debuggers();
            hold_while(&shm->released, 0, deadline);
        }
        futex_post(&shm->released, 1);
    }
    crash_give_way();
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void crash_report_exit(enum trigger trigger, int exit_kind, int code, const char *message) {
    int saved = errno;
    ucontext_t context;
    getcontext(&context);
    struct fault fault = {.trigger = trigger,
                          .tid = (pid_t)syscall(SYS_gettid),
                          .code = code,
                          .exit_kind = exit_kind,
                          .time = clock_wall()};
    registers_from_context(&fault.registers, &context);
    crash_report(&fault, &context, message);
    errno = saved;
}
