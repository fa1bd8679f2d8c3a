// Waits for Python's global interpreter lock.
#include <sys/syscall.h>

#include "gather/waits/library_call.h"
#include "gather/waits/observe.h"

// {0} for a thread that has never run Python.
static struct python_gil gil_of(struct task task) {
    struct python_reader reader;
    if (!python_open_reader(&task.process->space, &reader))
        return (struct python_gil){0};
    uint64_t interpreter = python_thread_find(&reader, task_tid(task)).interpreter;
    struct python_gil gil =
        interpreter ? python_gil_read(&reader, interpreter) : (struct python_gil){0};
    return reader.failed ? (struct python_gil){0} : gil;
}

static bool is_called_by_interpreter(struct task task) {
    TASK_FRAMES_EACH (level, task) {
        struct pc_info *pc = task_frame(task, level);
        if (!pc || pc->binary->kind != KIND_SYSTEM)
            return pc && pc->binary->kind == KIND_INTERPRETER;
    }
    return false;
}

// A waiter wakes every 5 ms, so it is often found outside its system call. The interpreter has no
// condition variables but the GIL's.
enum os_wait_kind gil_wait_kind(struct task task) {
    if (!task.process->space.python.layout || !library_call_is(task, "pthread_cond_*"))
        return OS_WAIT_NONE;
    struct python_gil gil = gil_of(task);
    uint64_t futex = task_argument(task, 0);
    bool waits = task_system_call(task) == SYS_futex ? futex >= gil.start && futex < gil.end
                                                     : gil.start && is_called_by_interpreter(task);
    return waits ? OS_WAIT_GIL : OS_WAIT_NONE;
}

void gil_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait) {
    struct python_reader reader;
    uint64_t holder = gil_of(task).holder;
    wait->step.timed = true;
    if (!holder || !python_open_reader(&task.process->space, &reader))
        return;
    ARRAY_EACH (thread, task.process->threads)
        if (thread != task.thread &&
            python_thread_find(&reader, thread->capture.tid).state == holder)
            wait->holder = (struct task){task.process, thread};
}
