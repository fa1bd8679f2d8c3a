// Waits for a child process to end.
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/proc.h"
#include "gather/waits/observe.h"

enum os_wait_kind child_wait_kind(struct task task) {
    long call = task_system_call(task);
    return call == SYS_wait4 || call == SYS_waitid ? OS_WAIT_CHILD : OS_WAIT_NONE;
}

// Not positive if any child will do.
static pid_t awaited_id(struct task task) {
    if (task_system_call(task) == SYS_wait4)
        return (pid_t)task_argument(task, 0);
    return (idtype_t)task_argument(task, 0) == P_PID ? (pid_t)task_argument(task, 1) : 0;
}

void child_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait) {
    pid_t id = awaited_id(task);
    pid_list children = process_children(task_pid(task));
    ARRAY_EACH (child, children)
        if (id <= 0 || own_id_of(*child) == id)
            *ARRAY_ADD(wait->processes) = *child;
    free(children.items);
    wait->step.timed = task_may_get_alarm(task);
    wait->step.link = wait->processes.count > 1 ? LINK_ONE_OF : LINK_KNOWN;
}
