// Stops other processes' threads with ptrace, so that they do not notice.
//
// The calling thread becomes their tracer, and should be a thread of its own: a tracee that has not
// stopped yet cannot be detached, but the kernel lets it go when its tracer ends.
#pragma once

#include <signal.h>

#include "common/clock.h"
#include "gather/arch/arch.h"

// Starts as {tid}.
struct thread_stop {
    pid_t tid;
    enum { STOP_FREE, STOP_DENIED, STOP_ASKED, STOP_HELD, STOP_GONE } state;
    long signal; // one of the application's that the stop has intercepted
    struct seen_call seen;
    struct kernel_registers registers;
};

struct stop_batch {
    struct thread_stop *stops;
    size_t count;
    nanos deadline;
    // Called as soon as stops[index] is held and has its registers.
    void (*visit)(const struct stop_batch *batch, size_t index);
    const void *context;
    bool keeps_held; // until thread_stop_resume(); otherwise each thread resumes after its visit
};

// Returns false if some thread had not stopped by the deadline.
bool thread_stop_all(const struct stop_batch *batch);
// Does nothing unless the thread is held.
void thread_stop_resume(struct thread_stop *stop);

// A tracer learns of stops by SIGCHLD, which it must block. Returns the previous signal mask.
sigset_t thread_stop_block_signal(void);
