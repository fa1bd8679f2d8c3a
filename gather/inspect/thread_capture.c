#include "gather/inspect/thread_capture.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/inspect/thread_stop.h"

// Outer frames seldom change, so the rest of a larger stack is read once the thread runs again.
enum { COPY_LIMIT = 256 << 10 };

void capture_release(struct capture *capture) {
    memory_release(&capture->stack.bytes);
    capture->stack.size = 0;
    python_stack_release(&capture->python);
    memory_release(&capture->vector.bytes);
    capture->vector.size = 0;
}

static void copy_stack(struct capture *capture, const struct address_space *space) {
    uint64_t sp = capture->registers.value[REGISTER_SP];
    const struct mapping *mapping = address_space_mapping(space, sp);
    uint64_t start = mapping ? MAX(sp - arch_traits.red_zone, mapping->start) : sp;
    size_t size = mapping ? MIN(mapping->end - start, COPY_LIMIT) : COPY_LIMIT;
    if (capture->top > sp)
        size = MIN(size, capture->top - start);
    uint8_t *bytes = memory_resize(capture->stack.bytes, size, 1);
    capture->stack =
        (struct stack_copy){start, process_read(capture->tid, start, bytes, size), bytes};
}

static bool is_pipe(pid_t tid, int descriptor) {
    char target[8] = "";
    struct short_string path = short_format("/proc/%d/fd/%d", tid, descriptor);
    return readlink(path.text, target, sizeof target - 1) > 0 && text_starts(target, "pipe:");
}

// The calls that the kernel resumes after a ptrace stop, with their timeouts intact. Others
// return EINTR or a short count, or might: a read does on a socket that has a timeout.
static bool resumes_unnoticed(const struct capture *capture) {
    switch (capture->call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_futex:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_flock:
    case SYS_restart_syscall: // one of these, after an earlier stop
        return true;
    case SYS_read:
        return is_pipe(capture->tid, (int)capture->arguments[0]);
    default:
        return arch_is_legacy_wait(capture->call);
    }
}

// The file holds "NUMBER ARGUMENT... SP PC" in a system call, "-1 SP PC" in another sleep, and
// "running" if the thread has just woken.
static bool parse_call(char *text, struct capture *capture) {
    char *cursor;
    long call = strtol(text, &cursor, 10);
    capture->call = cursor == text ? -1 : call;
    if (cursor == text)
        return false;
    for (size_t i = 0; capture->call >= 0 && i < COUNT_OF(capture->arguments); i++)
        capture->arguments[i] = strtoull(cursor, &cursor, 16);
    capture->registers.value[REGISTER_SP] = strtoull(cursor, &cursor, 16);
    capture->registers.value[REGISTER_PC] = strtoull(cursor, &cursor, 16);
    capture->registers.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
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
        python_take_stack(space, capture->tid, false, &capture->python);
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

void capture_peek_again(struct capture *capture, const struct address_space *space,
                        int *call_file) {
    enum { DESCRIPTOR_LIMIT = 512 }; // half of the usual, so that binaries can still be opened
    char first = 0;
    if (*call_file < 0)
        *call_file = open(call_path(capture).text, O_RDONLY | O_CLOEXEC);
    bool runs =
        *call_file >= 0 && pread(*call_file, &first, 1, 0) == 1 && first == 'r'; // "running"
    if (*call_file >= DESCRIPTOR_LIMIT)
        descriptor_release(call_file);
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

// The thread that capture_as_tracer() runs. It is replaced when it has stragglers: threads that
// were asked to stop but did not in time, and that only its end lets go.
static __thread struct tracer {
    bool (*turn)(void *state);
    void *state;
    bool goes_on, has_stragglers;
} * tracer;

static void *take_turns(void *argument) {
    tracer = argument;
    while (tracer->goes_on && !tracer->has_stragglers)
        tracer->goes_on = tracer->turn(tracer->state);
    return NULL;
}

void capture_as_tracer(bool (*turn)(void *state), void *state) {
    struct tracer own = {turn, state, true, false};
    sigset_t previous = thread_stop_block_signal();
    for (pthread_t thread; own.goes_on && pthread_create(&thread, NULL, take_turns, &own) == 0;) {
        pthread_join(thread, NULL);
        own.has_stragglers = false;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void capture_held(const struct stop_batch *batch, size_t index) {
    const struct stop_request *request = (const struct stop_request *)batch->context + index;
    request->capture->registers = arch_registers_from_kernel(&batch->stops[index].registers);
    copy_stack(request->capture, request->space);
    python_take_stack(request->space, request->capture->tid, true, &request->capture->python);
    if (request->capture->wants_vector) {
        free(request->capture->vector.bytes);
        request->capture->vector = arch_get_vector_registers(request->capture->tid);
    }
    request->capture->result = CAPTURE_STOPPED;
}

static bool stop_once(void *batch) {
    tracer->has_stragglers = !thread_stop_all(batch);
    return false;
}

void capture_stop(const struct stop_request *requests, size_t count, nanos deadline) {
    if (!count)
        return;
    AUTO_FREE struct thread_stop *stops = NEW(struct thread_stop, count);
    for (size_t i = 0; i < count; i++)
        stops[i].tid = requests[i].capture->tid;
    struct stop_batch batch = {stops, count, deadline, .visit = capture_held, .context = requests};
    if (tracer)
        stop_once(&batch);
    else
        capture_as_tracer(stop_once, &batch);
    for (size_t i = 0; i < count; i++)
        requests[i].capture->denied |= stops[i].state == STOP_DENIED;
}
