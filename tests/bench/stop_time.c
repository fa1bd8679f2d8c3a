// Measures for how much of the sampler's CPU time a snapshot keeps a thread stopped.
//
//   stop-time LOOKS PID...
//
// It runs the agent's sampler with ptrace wrapped by the linker, and prints a line for each stop:
// the nanoseconds from asking the thread to stop until letting it go.
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>

#include "common/proc.h"
#include "gather/sampler.h"

static ARRAY(struct stop {
    pid_t tid;
    nanos asked, released;
}) stops;

long real_ptrace(int request, pid_t tid, void *address, void *data) __asm__("__real_ptrace");
long timed_ptrace(int request, pid_t tid, void *address, void *data) __asm__("__wrap_ptrace");

long timed_ptrace(int request, pid_t tid, void *address, void *data) {
    if (request == PTRACE_INTERRUPT)
        *ARRAY_ADD(stops) = (struct stop){tid, clock_read(CLOCK_THREAD_CPUTIME_ID), 0};
    long result = real_ptrace(request, tid, address, data);
    if (request == PTRACE_DETACH)
        ARRAY_EACH (stop, stops)
            if (stop->tid == tid && !stop->released)
                stop->released = clock_read(CLOCK_THREAD_CPUTIME_ID);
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
    uint64_t looks;
    if (argc < 3 || !text_number(argv[1], INT32_MAX, &looks))
        return complain(EXIT_USAGE, "usage: stop-time LOOKS PID...");
    size_t count = argc - 2;
    AUTO_FREE struct sampled_rank *ranks = NEW(struct sampled_rank, count);
    for (size_t i = 0; i < count; i++)
        if (!find_target(argv[i + 2], &ranks[i].target))
            return complain(EXIT_FAILURE, "there is no process %s", argv[i + 2]);
    for (; looks; looks--, stops.count = 0) {
        sampler_look(ranks, count);
        ARRAY_EACH (stop, stops)
            if (stop->released)
                printf("%" PRId64 "\n", stop->released - stop->asked);
    }
    for (size_t i = 0; i < count; i++)
        sampled_rank_release(&ranks[i]);
    return EXIT_SUCCESS;
}
