#include "gather/waits/closure.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "common/proc.h"
#include "gather/waits/library_call.h"
#include "gather/waits/observe.h"

// Memory that processes share always has an inode.
bool task_futex_is_private(struct task task) {
    const struct mapping *mapping =
        address_space_mapping(&task.process->space, task_argument(task, 0));
    return task_argument(task, 1) & FUTEX_PRIVATE_FLAG ||
           (mapping && (!mapping->inode ||
                        address_space_variable_name(&task.process->space, task_argument(task, 0))));
}

bool task_is_dormant(struct task task) {
    const struct capture *capture = &task.thread->capture;
    return capture->state == 'S' && capture->call == SYS_futex && !task_argument(task, 3) &&
           !task.thread->signature.in_mpi && task_futex_is_private(task);
}

bool task_spins_in_openmp(struct task task) {
    return task.thread->capture.state == 'R' &&
           (frame_is_openmp(task_frame(task, 0)) ||
            (task_frame(task, 0) && frame_is_openmp(task_frame(task, 1)) &&
             library_call_is(task, "sched_yield")));
}

// The stack of UCX's own thread ends there, unless the thread is stopped for its registers. Calls
// of MPI's never sleep in that function.
static bool waits_for_ucx_events(struct task task) {
    struct pc_info *caller = task_frame(task, 1);
    return task.thread->capture.state == 'S' && caller &&
           text_order(pc_function(caller), "ucs_event_set_wait") == 0;
}

// The threads that MPI starts for itself, and OpenMP's that have no work.
static bool is_helper(struct task task) {
    if (!task.thread->capture.state || waits_for_ucx_events(task))
        return true;
    if (task.thread->signature.in_user_code || !task.thread->trace.complete)
        return false;
    bool is_of_mpi = false;
    TASK_FRAMES_EACH (level, task) {
        struct pc_info *pc = task_frame(task, level);
        if (!pc || pc->binary->kind != KIND_MPI)
            continue;
        if (frame_is_mpi_call(&(struct frame){.function = pc_function(pc)}))
            return false;
        is_of_mpi |= !pc->binary->is_atp;
    }
    return is_of_mpi || task_spins_in_openmp(task);
}

size_t process_count_actors(struct rank_capture *process) {
    size_t actors = 0;
    ARRAY_EACH (thread, process->threads) {
        struct task task = {process, thread};
        actors += !is_helper(task) && !task_is_dormant(task);
    }
    return actors;
}

static bool is_among(struct task task, const struct task *tasks, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tasks[i].thread == task.thread)
            return true;
    return false;
}

// 0 if a thread could act.
static uint64_t digest_sleeps(const struct task *tasks, size_t count, nanos deadline) {
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++) {
        struct rank_capture *process = tasks[i].process;
        if (i && process == tasks[i - 1].process)
            continue;
        struct proc_stat stat;
        if (!proc_stat(process->target.pid, &stat) || stat.threads != process->threads.count)
            return 0;
        ARRAY_EACH (thread, process->threads) {
            struct task task = {process, thread};
            bool is_step = is_among(task, tasks, count);
            if (!is_step && is_helper(task))
                continue;
            uint64_t mark = is_step || task_is_dormant(task) ? task_sleep_mark(task, deadline) : 0;
            if (!mark)
                return 0;
            digest += mark;
        }
    }
    return digest;
}

// Marks only grow, so equal sums mean that each thread slept between the two rounds.
bool tasks_sleep_together(const struct task *tasks, size_t count, nanos deadline) {
    uint64_t digest = digest_sleeps(tasks, count, deadline);
    return digest && digest == digest_sleeps(tasks, count, deadline);
}

// 0 if one of them could act.
static uint64_t digest_kin_waits(const struct task *tasks, size_t count, nanos deadline) {
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++) {
        enum os_wait_kind kind = task_is_dormant(tasks[i]) && !tasks[i].process->dumped
                                     ? thread_wait_kind(tasks[i])
                                     : OS_WAIT_NONE;
        bool is_for_kin = kind >= OS_WAIT_MUTEX && kind <= OS_WAIT_BARRIER;
        uint64_t mark = is_for_kin ? task_sleep_mark(tasks[i], deadline) : 0;
        if (!mark)
            return 0;
        digest += mark;
    }
    return digest;
}

bool tasks_wait_for_kin(const struct task *tasks, size_t count) {
    nanos deadline = clock_now() + RESUMING_PATIENCE;
    uint64_t digest = digest_kin_waits(tasks, count, deadline);
    return digest && digest == digest_kin_waits(tasks, count, deadline);
}
