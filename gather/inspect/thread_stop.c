#include "gather/inspect/thread_stop.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/memory.h"

// Another thread may have taken the SIGCHLD.
#define RECHECK_INTERVAL (10 * MILLISECOND)

static sigset_t child_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

sigset_t thread_stop_block_signal(void) {
    sigset_t blocked = child_signal(), previous;
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    return previous;
}

static void ask(struct thread_stop *stop) {
    if (ptrace(PTRACE_SEIZE, stop->tid, NULL, NULL) == 0) {
        stop->seen = arch_see_call(stop->tid);
        ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
        stop->state = STOP_ASKED;
    } else {
        stop->state = errno == ESRCH ? STOP_GONE : STOP_DENIED;
    }
}

void thread_stop_resume(struct thread_stop *stop) {
    if (stop->state != STOP_HELD)
        return;
    ptrace(PTRACE_DETACH, stop->tid, NULL, stop->signal);
    stop->state = STOP_FREE;
}

// A running thread may enter a call such as epoll_wait just before it is stopped, which would then
// fail with EINTR. Such a call has done nothing yet and can start again, except for these two.
static void undo_interruption(const struct thread_stop *stop) {
    long call = arch_interrupted_call(&stop->registers);
    if (call >= 0 && call != SYS_close && call != SYS_connect)
        arch_restart_call(stop->tid, &stop->registers, &stop->seen);
}

static void take_status(const struct stop_batch *batch, size_t index, int status) {
    struct thread_stop *stop = &batch->stops[index];
    stop->state = WIFSTOPPED(status) ? STOP_HELD : STOP_GONE;
    if (stop->state == STOP_GONE)
        return;
    // The stop may be for a signal of the application's, which it must still get.
    bool is_ptrace_event = status >> 16;
    stop->signal = is_ptrace_event ? 0 : WSTOPSIG(status);
    if (arch_get_registers(stop->tid, &stop->registers)) {
        if (is_ptrace_event && WSTOPSIG(status) == SIGTRAP)
            undo_interruption(stop);
        batch->visit(batch, index);
    }
    if (!batch->keeps_held)
        thread_stop_resume(stop);
}

// Takes the threads that have stopped or ended by now. Returns whether any tracee is left.
static bool take_ready(const struct stop_batch *batch) {
    int status;
    pid_t tid;
    while ((tid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG)) > 0)
        for (size_t i = 0; i < batch->count; i++)
            if (batch->stops[i].tid == tid)
                take_status(batch, i, status);
    return tid == 0;
}

static bool awaits_stop(const struct stop_batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->stops[i].state == STOP_ASKED)
            return true;
    return false;
}

// A thread must get a CPU to stop, so none is waited for before all are asked. One that has
// stopped goes first, so that its pause does not grow with the number of ranks.
bool thread_stop_all(const struct stop_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        ask(&batch->stops[i]);
        take_ready(batch);
    }
    sigset_t awaited = child_signal();
    // A thread that was killed during its visit stays a tracee until it is waited for.
    while (take_ready(batch) && (!batch->keeps_held || awaits_stop(batch))) {
        nanos left = batch->deadline - clock_now();
        if (left <= 0)
            return false;
        struct timespec pause = clock_span(MIN(left, RECHECK_INTERVAL));
        sigtimedwait(&awaited, NULL, &pause);
    }
    return true;
}
