#include "signal-handler/libatp/crash_report.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "common/log.h"
#include "signal-handler/libatp/cxx_exception.h"
#include "signal-handler/libatp/link/agent_client.h"
#include "signal-handler/libatp/link/hold.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/libatp/words/output_watch.h"
#include "stack_frames.h"

// How long a failing thread gets to end the process once it has been released.
#define DYING_TIME SECOND
#define RELEASE_CHECK_INTERVAL (200 * MILLISECOND)

// glibc leaves the text of a failed assertion or heap check here, for the sake of core files.
static struct abort_message {
    unsigned size;
    char text[];
} * *abort_message;

static PER_THREAD bool is_failing_thread;
static _Atomic uint32_t report_is_over; // a futex

void crash_prepare(void) {
    abort_message = dlvsym(RTLD_DEFAULT, "__abort_msg", "GLIBC_PRIVATE");
    dlerror();
}

void crash_after_fork(void) {
    report_is_over = 0;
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
        .trap = context_trap(context),
        .trap_error = context_trap_error(context),
        .time = clock_wall(),
        .printed = output_watch_mark(),
        .context = (uintptr_t)context,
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

// The agent announces the failure of a thread that is stuck in the application's own handler.
bool crash_has_happened(void) {
    return rank.life.failed || (rank.shm && crash_stage_is_set(rank.shm->stage));
}

void crash_yield_to_failing_thread(void) {
    if (is_failing_thread || !rank_is_active() || !crash_has_happened())
        return;
    _Atomic uint32_t *over = rank.life.failed ? &report_is_over : &rank.shm->released;
    nanos deadline = release_deadline();
    while (!*over && clock_now() < deadline)
        futex_wait(over, 0, RELEASE_CHECK_INTERVAL);
    for (deadline = clock_now() + DYING_TIME; clock_now() < deadline;)
        clock_pause(deadline - clock_now());
}

// Everything that the agent reads of a failure is written here, whatever the memory held.
static void announce(const struct fault *fault, const char *message) {
    struct rank_shm *shm = rank.shm;
    shared_memory_update();
    shm->stage = STAGE_CLAIMED;
    shm->released = 0;
    crash_keep_message(fault, message);
    shm->fault = *fault;
    shm->stage = STAGE_ANNOUNCED;
}

static enum hold_end unwind_and_wait(const struct fault *fault, nanos deadline) {
    struct rank_shm *shm = rank.shm;
    agent_client_wake();
    if (!self_unwind(&fault->registers, fault->signal != 0, &shm->trace))
        shm->trace.depth = 0;
    futex_post(&shm->stage, STAGE_UNWOUND);
    if (rank.settings.hold_time)
        hold_admit_debuggers();
    return hold_until(&shm->released, true, deadline);
}

// Even an ignored failure is announced, so that the agent expects what the launcher does next.
static bool report_to_agent(const struct fault *fault, const char *message,
                            struct obstacle *obstacle) {
    nanos deadline = release_deadline();
    enum hold_end end;
    do { // another thread may overwrite the announcement
        announce(fault, message);
        if (!agent_client_join(obstacle))
            return false;
        end = unwind_and_wait(fault, deadline);
    } while (end == HOLD_OVERWRITTEN);
    return end == HOLD_RELEASED ||
           obstacle_set(obstacle,
                        end == HOLD_AGENT_DIED ? OBSTACLE_AGENT_DIED : OBSTACLE_AGENT_SILENT);
}

static void report_first_failure(const struct fault *fault, const char *message) {
    struct obstacle obstacle;
    log_fault(fault);
    if (report_to_agent(fault, message, &obstacle))
        log_pieces("released", NULL);
    else if (!(rank.settings.ignored & 1U << fault->trigger))
        warn_of_lost_report(fault, &obstacle);
    futex_post(&rank.shm->released, 1);
    futex_post(&report_is_over, 1);
}

void crash_report(const struct fault *fault, const char *message) {
    if (!rank_is_active())
        return;
    sigset_t previous = signals_block_all();
    if (!crash_has_happened() && !atomic_exchange(&rank.life.failed, true)) {
        is_failing_thread = true;
        report_first_failure(fault, message);
    }
    crash_yield_to_failing_thread();
    signals_restore(&previous);
}

void crash_report_exit(enum trigger trigger, int exit_kind, int code, const char *message) {
    if (!rank_is_active())
        return;
    int saved = errno;
    ucontext_t context;
    getcontext(&context);
    struct fault fault = {.trigger = trigger,
                          .tid = (pid_t)syscall(SYS_gettid),
                          .code = code,
                          .exit_kind = exit_kind,
                          .time = clock_wall(),
                          .printed = output_watch_mark()};
    registers_from_context(&fault.registers, &context);
    crash_report(&fault, message);
    errno = saved;
}
