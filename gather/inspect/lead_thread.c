#include "gather/inspect/lead_thread.h"

#include <sys/syscall.h>

// What speaks for a thread. Each weight is larger than all smaller ones together.
static const struct lead_weights {
    int has_stack, is_failing, drives_mpi, is_at_work, is_main, in_user_code;
} weights_for[] = {
    [LEAD_FOR_SNAPSHOT] =
        {.has_stack = 16, .is_failing = 8, .drives_mpi = 4, .is_main = 2, .in_user_code = 1},
    [LEAD_FOR_PROFILE] = {.has_stack = 4, .is_at_work = 2, .is_main = 1},
};

static int score_of(const struct captured_thread *thread, pid_t failing,
                    const struct lead_weights *weights) {
    bool is_main = thread->capture.tid == thread->capture.pid;
    bool waits_for_threads = thread->capture.call == SYS_futex;
    // The main thread gives way to one in MPI only if it waits for other threads.
    bool drives_mpi = thread->signature.in_mpi || (is_main && !waits_for_threads);
    bool is_at_work = thread->signature.in_user_code && !waits_for_threads;
    return weights->has_stack * (thread->trace.depth > 0) +
           weights->is_failing * (thread->capture.tid == failing) +
           weights->drives_mpi * drives_mpi + weights->is_at_work * is_at_work +
           weights->is_main * is_main + weights->in_user_code * thread->signature.in_user_code;
}

struct captured_thread *lead_thread(const struct rank_capture *rank, enum lead_purpose purpose) {
    const struct rank_failure *failure = shm_failure(rank->target.shm);
    struct captured_thread *lead = NULL;
    pid_t chosen = rank->followed ? rank->followed : rank->stuck_thread;
    int best = -1;
    ARRAY_EACH (thread, rank->threads) {
        bool is_eligible = !chosen || thread->capture.tid == chosen;
        int score = score_of(thread, failure ? failure->fault.tid : 0, &weights_for[purpose]);
        if (is_eligible && score > best) {
            best = score;
            lead = thread;
        }
    }
    return lead;
}
