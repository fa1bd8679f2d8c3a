#include "gather/waits/observe.h"

#include <sys/syscall.h>

#include "gather/waits/library_call.h"

static const struct wait_family {
    enum os_wait_kind (*kind)(struct task task);
    void (*observe)(struct scene *scene, struct task task, struct observed_wait *wait);
} families[] = {
    {file_lock_wait_kind, file_lock_wait_observe},
    {child_wait_kind, child_wait_observe},
    {io_wait_kind, io_wait_observe},
    {gil_wait_kind, gil_wait_observe},
    {thread_wait_kind, thread_wait_observe},
};

void observed_wait_release(struct observed_wait *wait) {
    free(wait->processes.items);
    wait->processes = (pid_list){0};
}

// The kernel leaves the arguments in place, and only these three calls are restarted in this way.
long task_system_call(struct task task) {
    long call = task.thread->capture.call;
    if (call != SYS_restart_syscall)
        return call;
#ifdef SYS_poll
    if (library_call_is(task, "poll"))
        return SYS_poll;
#endif
    return library_call_is(task, "clock_nanosleep* nanosleep") ? SYS_clock_nanosleep : SYS_futex;
}

static const struct wait_family *find_family(struct task task, enum os_wait_kind *kind) {
    for (const struct wait_family *family = families; family < families + COUNT_OF(families);
         family++)
        if ((*kind = family->kind(task)) != OS_WAIT_NONE)
            return family;
    return NULL;
}

enum os_wait_kind task_wait_kind(struct task task) {
    enum os_wait_kind kind;
    find_family(task, &kind);
    return kind;
}

struct observed_wait task_observe(struct scene *scene, struct task task) {
    struct observed_wait wait = {0};
    const struct wait_family *family = find_family(task, &wait.step.kind);
    if (!family)
        return wait;
    uint64_t mark = task_sleep_mark(task, scene->deadline);
    family->observe(scene, task, &wait);
    bool has_stayed = mark && mark == task_sleep_mark(task, scene->deadline);
    bool wakes_by_itself = wait.step.kind == OS_WAIT_GIL;
    if (!has_stayed && !wakes_by_itself && wait.step.link != LINK_INFERRED) {
        observed_wait_release(&wait);
        wait.holder = (struct task){0};
        wait.step.owner = OWNER_UNKNOWN;
        wait.step.lock = (struct file_lock){0};
    }
    return wait;
}
