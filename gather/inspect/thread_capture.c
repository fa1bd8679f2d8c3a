#include "gather/inspect/thread_capture.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"

// Outer frames seldom change, so the rest of a larger stack is read once the thread runs again.
enum { COPY_LIMIT = 256 << 10, RED_ZONE = 128 };
// From the kernel's private errno.h: restart the call unless a handler has run.
enum { ERESTARTNOHAND = 514 };

void capture_release(struct capture *capture) {
    memory_release(&capture->stack.bytes);
    capture->stack.size = 0;
}

static void copy_stack(struct capture *capture, const struct address_space *space) {
    uint64_t sp = capture->registers.value[REGISTER_SP];
    const struct mapping *mapping = address_space_mapping(space, sp);
    uint64_t start = mapping ? MAX(sp - RED_ZONE, mapping->start) : sp;
    size_t size = mapping ? MIN(mapping->end - start, COPY_LIMIT) : COPY_LIMIT;
    if (capture->top > sp)
        size = MIN(size, capture->top - start);
    uint8_t *bytes = memory_resize(capture->stack.bytes, size, 1);
    capture->stack =
        (struct stack_copy){start, process_read(capture->tid, start, bytes, size), bytes};
}

// The calls that the kernel resumes after a ptrace stop, with their timeouts intact. Others
// return EINTR or a short count, or might: a read does on a socket that has a timeout.
static bool resumes_unnoticed(const struct capture *capture) {
    char target[8] = "";
    switch (capture->call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_futex:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
        return true;
    case SYS_read:
        return readlink(
                   short_format("/proc/%d/fd/%d", capture->tid, (int)capture->arguments[0]).text,
                   target, sizeof target - 1) > 0 &&
               text_starts(target, "pipe:");
    default:
        return false;
    }
}

// The file holds "NUMBER ARGUMENT... SP PC" in a system call, and "-1 SP PC" elsewhere.
static bool parse_call(char *text, struct capture *capture) {
    char *cursor;
    capture->call = strtol(text, &cursor, 10);
    if (cursor == text)
        return false;
    for (size_t i = 0; capture->call >= 0 && i < COUNT_OF(capture->arguments); i++)
        capture->arguments[i] = strtoull(cursor, &cursor, 16);
    capture->registers.value[REGISTER_SP] = strtoull(cursor, &cursor, 16);
    capture->registers.value[REGISTER_PC] = strtoull(cursor, &cursor, 16);
    capture->registers.known = 1 << REGISTER_SP | 1 << REGISTER_PC;
    return capture->registers.value[REGISTER_SP] != 0;
}

static struct short_string call_path(const struct capture *capture) {
    return short_format("/proc/%d/task/%d/syscall", capture->pid, capture->tid);
}

// The copy counts only if the thread is in the same call before and after it.
static void peek_once(struct capture *capture, const struct address_space *space) {
    struct short_string path = call_path(capture);
    char before[256], after[256];
    if (file_peek(path.text, before, sizeof before) < 0) {
        capture->denied = errno == EPERM || errno == EACCES;
    } else if (!parse_call(before, capture)) {
        capture->state = 'R';
    } else {
        copy_stack(capture, space);
        file_peek(path.text, after, sizeof after);
        capture->denied = !capture->stack.size;
        if (strcmp(before, after) == 0 && !capture->denied)
            capture->result = CAPTURE_PEEKED;
    }
}

void capture_peek(struct capture *capture, const struct address_space *space) {
    enum { ATTEMPTS = 3 };
    struct proc_stat stat;
    capture->result = CAPTURE_NOTHING;
    capture->call = -1;
    capture->denied = false;
    for (int attempt = 0; attempt < ATTEMPTS && !capture->result && !capture->denied; attempt++) {
        bool exists =
            proc_thread_stat(capture->pid, capture->tid, &stat) && !strchr("ZX", stat.state);
        capture->state = (char)(exists ? stat.state : 0);
        capture->cpu = exists ? stat.cpu : 0;
        if (exists && capture->state != 'R')
            peek_once(capture, space);
        if (!exists || capture->state == 'R')
            break;
    }
    bool blocked = capture->state == 'S' && capture->result == CAPTURE_PEEKED;
    capture->may_stop =
        capture->state == 'R' || capture->state == 'T' ||
        (blocked ? resumes_unnoticed(capture) : capture->state == 'S' && !capture->denied);
}

void capture_peek_again(struct capture *capture, const struct address_space *space, int *watch) {
    enum { DESCRIPTOR_LIMIT = 512 }; // half of the usual, so that binaries can still be opened
    char first = 0;
    if (*watch < 0)
        *watch = open(call_path(capture).text, O_RDONLY | O_CLOEXEC);
    bool runs = *watch >= 0 && pread(*watch, &first, 1, 0) == 1 && first == 'r'; // "running"
    if (*watch >= DESCRIPTOR_LIMIT)
        descriptor_release(watch);
    if (!runs) {
        capture_peek(capture, space);
        return;
    }
    capture->result = CAPTURE_NOTHING;
    capture->call = -1;
    capture->state = 'R';
    capture->denied = false;
    capture->may_stop = true;
}

// Such a call has done nothing yet, except for these two.
void capture_undo_interruption(pid_t tid, struct user_regs_struct registers) {
    long call = (long)registers.orig_rax;
    if ((long)registers.rax != -EINTR || call < 0 || call == SYS_close || call == SYS_connect)
        return;
    registers.rax = -ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, tid, NULL, &registers);
}

static void take_stopped(const struct stop_request *request, int status) {
    struct capture *capture = request->capture;
    struct user_regs_struct r;
    // The stop may be for a signal of the application's, which it must still get.
    long signal = status >> 16 ? 0 : WSTOPSIG(status);
    if (ptrace(PTRACE_GETREGS, capture->tid, NULL, &r) == 0) {
        if (!signal && WSTOPSIG(status) == SIGTRAP)
            capture_undo_interruption(capture->tid, r);
        capture->registers =
            (struct registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                                r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
                               ALL_REGISTERS};
        copy_stack(capture, request->space);
        capture->result = CAPTURE_STOPPED;
    }
    ptrace(PTRACE_DETACH, capture->tid, NULL, signal);
}

// A tracer is a thread of its own. A tracee that has not stopped cannot be detached, but the
// kernel lets it go when its tracer ends.
static __thread struct tracer {
    bool (*turn)(void *state);
    void *state;
    bool goes_on, has_stragglers;
} * tracer;

struct batch {
    const struct stop_request *requests;
    size_t count;
    nanos deadline;
};

// Takes the threads that have stopped by now. Returns false if no other is awaited.
static bool take_ready(const struct batch *batch) {
    int status;
    pid_t tid;
    while ((tid = waitpid(-1, &status, __WALL | __WNOTHREAD | WNOHANG)) > 0)
        for (size_t i = 0; WIFSTOPPED(status) && i < batch->count; i++)
            if (batch->requests[i].capture->tid == tid)
                take_stopped(&batch->requests[i], status);
    return tid == 0;
}

// A thread must get a CPU to stop, so none is waited for before all are asked. One that has
// stopped goes first, so that its pause does not grow with the number of ranks.
static bool trace_batch(void *argument) {
    const struct batch *batch = argument;
    for (size_t i = 0; i < batch->count; i++) {
        struct capture *capture = batch->requests[i].capture;
        if (ptrace(PTRACE_SEIZE, capture->tid, NULL, NULL) == 0)
            ptrace(PTRACE_INTERRUPT, capture->tid, NULL, NULL);
        else
            capture->denied = errno != ESRCH;
        take_ready(batch);
    }
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    while ((tracer->has_stragglers = take_ready(batch)) && clock_now() < batch->deadline) {
        struct timespec left = clock_span(MIN(batch->deadline - clock_now(), 10 * MILLISECOND));
        sigtimedwait(&child_signal, NULL, &left);
    }
    return false;
}

static void *take_turns(void *argument) {
    tracer = argument;
    while (tracer->goes_on && !tracer->has_stragglers)
        tracer->goes_on = tracer->turn(tracer->state);
    return NULL;
}

void capture_as_tracer(bool (*turn)(void *state), void *state) {
    struct tracer own = {turn, state, true, false};
    sigset_t child_signal, previous;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, &previous);
    for (pthread_t thread; own.goes_on && pthread_create(&thread, NULL, take_turns, &own) == 0;) {
        pthread_join(thread, NULL);
        own.has_stragglers = false;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void capture_stop(const struct stop_request *requests, size_t count, nanos deadline) {
    struct batch batch = {requests, count, deadline};
    if (count && tracer)
        trace_batch(&batch);
    else if (count)
        capture_as_tracer(trace_batch, &batch);
}
