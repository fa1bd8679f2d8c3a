// Measures for how much of the agent's CPU time a snapshot keeps a thread stopped.
//
//   stop-time SAMPLES PID...
//
// It runs rank_capture_take() with two calls wrapped by the linker, and prints a line for each
// stop: the nanoseconds from when the thread was last known not to have stopped until it was let
// go.
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>

#include "common/proc.h"
#include "gather/inspect/rank_capture.h"

static ARRAY(struct stop {
    pid_t tid;
    nanos asked, length;
}) stops;
static __thread nanos none_stopped; // each batch has a thread, and so a clock, of its own

long real_ptrace(int request, pid_t tid, void *address, void *data) __asm__("__real_ptrace");
long timed_ptrace(int request, pid_t tid, void *address, void *data) __asm__("__wrap_ptrace");
pid_t real_waitpid(pid_t pid, int *status, int options) __asm__("__real_waitpid");
pid_t timed_waitpid(pid_t pid, int *status, int options) __asm__("__wrap_waitpid");

pid_t timed_waitpid(pid_t pid, int *status, int options) {
    nanos before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pid_t found = real_waitpid(pid, status, options);
    none_stopped = found ? none_stopped : before;
    return found;
}

long timed_ptrace(int request, pid_t tid, void *address, void *data) {
    if (request == PTRACE_INTERRUPT)
        *ARRAY_ADD(stops) = (struct stop){tid, clock_read(CLOCK_THREAD_CPUTIME_ID), 0};
    long result = real_ptrace(request, tid, address, data);
    if (request == PTRACE_DETACH)
        ARRAY_EACH (stop, stops)
            if (stop->tid == tid && !stop->length)
                stop->length = clock_read(CLOCK_THREAD_CPUTIME_ID) - MAX(stop->asked, none_stopped);
    return result;
}

static bool find_target(const char *word, struct target *target) {
    uint64_t pid;
    struct proc_stat stat;
    if (!text_number(word, INT32_MAX, &pid) || !proc_stat((pid_t)pid, &stat))
        return false;
    *target = (struct target){.pid = (pid_t)pid, .start = stat.start};
    return true;
}

int main(int argc, char **argv) {
    uint64_t samples;
    if (argc < 3 || !text_number(argv[1], INT32_MAX, &samples))
        return error_print(EXIT_USAGE, "usage: stop-time SAMPLES PID...");
    size_t count = argc - 2;
    AUTO_FREE struct rank_capture *ranks = NEW(struct rank_capture, count);
    for (size_t i = 0; i < count; i++)
        if (!find_target(argv[i + 2], &ranks[i].target))
            return error_print(EXIT_FAILURE, "there is no process %s", argv[i + 2]);
    for (; samples; samples--, stops.count = 0) {
        rank_capture_take(ranks, count);
        ARRAY_EACH (stop, stops)
            if (stop->length)
                printf("%" PRId64 "\n", stop->length);
    }
    for (size_t i = 0; i < count; i++)
        rank_capture_release(&ranks[i]);
    return EXIT_SUCCESS;
}
