#include "gather/waits/task.h"

#include <signal.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/symbols/demangle.h"

// Getting back into a system call takes far less of a CPU than this.
#define RESUMING_TIME MILLISECOND

struct status_text {
    char text[8192];
};

static struct status_text status_of(pid_t id) {
    struct status_text status;
    file_peek(proc_path(id, "status").text, status.text, sizeof status.text);
    return status;
}

struct pc_info *task_frame(struct task task, uint64_t level) {
    const struct trace *trace = &task.thread->trace;
    return level < MIN(trace->depth, TRACE_HALF)
               ? address_space_pc(&task.process->space, trace_address(trace, level))
               : NULL;
}

pid_t own_id_of(pid_t id) {
    struct status_text status = status_of(id);
    char *cursor = strstr(status.text, "\nNSpid:");
    for (cursor = cursor ? cursor + strlen("\nNSpid:") : NULL; cursor && *cursor == '\t';)
        id = (pid_t)strtol(cursor + 1, &cursor, 10);
    return id;
}

struct task task_with_own_id(struct rank_capture *process, pid_t id) {
    bool is_contained = own_id_of(process->target.pid) != process->target.pid;
    ARRAY_EACH (thread, process->threads) {
        pid_t tid = thread->capture.tid;
        if (thread->capture.state && (is_contained ? own_id_of(tid) : tid) == id)
            return (struct task){process, thread};
    }
    return (struct task){0};
}

static uint64_t handled_signals(struct task task) {
    return proc_status_field(status_of(task_tid(task)).text, "SigCgt", 16);
}

bool task_may_get_alarm(struct task task) {
    return handled_signals(task) >> (SIGALRM - 1) & 1;
}

bool task_awaits_signals(struct task task) {
    static const int wakers[] = {SIGALRM, SIGUSR1, SIGUSR2, SIGCHLD, SIGIO};
    uint64_t handled = handled_signals(task);
    for (size_t i = 0; i < COUNT_OF(wakers); i++)
        if (handled >> (wakers[i] - 1) & 1)
            return true;
    return handled >> (SIGRTMIN - 1);
}

static nanos time_on_cpu(struct task task) {
    char text[128];
    file_peek(short_format("/proc/%d/task/%d/schedstat", task_pid(task), task_tid(task)).text, text,
              sizeof text);
    return strtoll(text, NULL, 10);
}

static bool is_runnable(struct task task) {
    struct proc_stat stat;
    return proc_thread_stat(task_pid(task), task_tid(task), &stat) && stat.state == 'R';
}

void task_await_resumption(struct task task, nanos deadline) {
    if (task.thread->capture.result != CAPTURE_STOPPED || !is_runnable(task))
        return;
    nanos moved_on = time_on_cpu(task) + RESUMING_TIME;
    while (is_runnable(task) && time_on_cpu(task) < moved_on && clock_now() < deadline)
        clock_pause(RESUMING_TIME);
}

uint64_t task_sleep_mark(struct task task, nanos deadline) {
    const struct capture *then = &task.thread->capture;
    if (then->call < 0)
        return 0;
    task_await_resumption(task, deadline);
    uint64_t sleeps = proc_status_field(status_of(then->tid).text, "voluntary_ctxt_switches", 10);
    AUTO(capture_release)
    struct capture now = {.pid = then->pid, .tid = then->tid, .top = task.thread->trace.top};
    capture_peek(&now, &task.process->space);
    bool stays =
        now.result == CAPTURE_PEEKED && now.call >= 0 &&
        now.registers.value[REGISTER_SP] == then->registers.value[REGISTER_SP] &&
        now.arguments[0] == then->arguments[0] &&
        sleeps == proc_status_field(status_of(then->tid).text, "voluntary_ctxt_switches", 10);
    return stays ? sleeps + 1 : 0;
}

const char *task_variable_at(struct task task, uint64_t address) {
    return demangle_symbol(address_space_variable_name(&task.process->space, address));
}
