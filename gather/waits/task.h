// A thread of a captured process.
#pragma once

#include "gather/inspect/rank_capture.h"

// {0} is no thread.
struct task {
    struct rank_capture *process;
    struct captured_thread *thread;
};

static inline pid_t task_pid(struct task task) {
    return task.thread->capture.pid;
}

static inline pid_t task_tid(struct task task) {
    return task.thread->capture.tid;
}

// Of the system call that it was blocked in.
static inline uint64_t task_argument(struct task task, size_t index) {
    return task.thread->capture.arguments[index];
}

static inline bool task_read(struct task task, uint64_t address, void *bytes, size_t size) {
    return address_space_read(&task.process->space, address, bytes, size) == size;
}

// The code of a frame, counted from the innermost; NULL if it is in no binary, or past the end.
struct pc_info *task_frame(struct task task, uint64_t level);
#define TASK_FRAMES_EACH(level, task) \
    for (uint64_t level = 0; (level) < MIN((task).thread->trace.depth, TRACE_HALF); (level)++)

// The number that a thread or process has for itself, which differs in a container.
pid_t own_id_of(pid_t id);
// The thread of the process that has this number for itself.
struct task task_with_own_id(struct rank_capture *process, pid_t id);

// Whether its process has a handler for SIGALRM, which is how a blocking call is given a timeout.
bool task_may_get_alarm(struct task task);
// The same for any signal whose handler is likely to post a semaphore.
bool task_awaits_signals(struct task task);

// A thread that the capture has stopped needs a CPU to get back into its call.
#define RESUMING_PATIENCE (250 * MILLISECOND)
void task_await_resumption(struct task task, nanos deadline);

// 0 unless the thread still sleeps in the call in which it was captured. Two marks are equal only
// if it has not woken in between. It is given until `deadline` to resume.
uint64_t task_sleep_mark(struct task task, nanos deadline);

// The name of the variable that starts at an address, interned; or NULL.
const char *task_variable_at(struct task task, uint64_t address);
