// Waits for other threads: glibc's and OpenMP's locks, joins and barriers.
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/proc.h"
#include "gather/arch/arch.h"
#include "gather/waits/closure.h"
#include "gather/waits/library_call.h"
#include "gather/waits/observe.h"
#include "tree-merge/model/intern.h"

// How the compilers name the lock of `omp critical(NAME)`; clang appends ".var".
#define CRITICAL_PREFIX ".gomp_critical_user_"

// The first that matches counts: a condition variable takes its mutex again, and LLVM's OpenMP
// barriers sleep on condition variables.
static const struct thread_call {
    enum os_wait_kind kind;
    const char *functions;
} thread_calls[] = {
    {OS_WAIT_CRITICAL, "GOMP_critical_start GOMP_critical_name_start kmpc_critical*"},
    {OS_WAIT_OMP_LOCK, "omp_set_lock* omp_set_nest_lock* gomp_set_lock* gomp_set_nest_lock* "
                       "kmpc_set_lock kmpc_set_nest_lock"},
    {OS_WAIT_MUTEX, "pthread_mutex_* mtx_lock mtx_timedlock"},
    {OS_WAIT_RWLOCK, "pthread_rwlock_*"},
    {OS_WAIT_SEMAPHORE, "sem_wait sem_timedwait sem_clockwait new_sem_wait*"},
    {OS_WAIT_BARRIER, "pthread_barrier_wait"},
    {OS_WAIT_TEAM,
     "GOMP_parallel* GOMP_barrier* GOMP_loop_end* GOMP_sections_end* GOMP_taskwait "
     "GOMP_taskgroup_end GOMP_ordered_start GOMP_single_copy_* gomp_team_barrier_wait* "
     "kmpc_barrier kmp_join_call kmpc_fork_call kmpc_omp_taskwait kmpc_ordered"},
    {OS_WAIT_CONDITION, "pthread_cond_* cnd_wait cnd_timedwait"},
};

static bool is_in_futex(struct task task) {
    return task_system_call(task) == SYS_futex;
}

static uint32_t futex_value(struct task task) {
    return (uint32_t)task_argument(task, 2);
}

static bool inherits_priority(struct task task) {
    return (task_argument(task, 1) & FUTEX_CMD_MASK) == FUTEX_LOCK_PI;
}

// pthread_join sleeps on the thread's number, which the kernel clears when the thread ends.
static struct task joined_thread(struct task task) {
    struct pc_info *frame = task_frame(task, 0);
    bool may_join = is_in_futex(task) && !(task_argument(task, 1) & FUTEX_PRIVATE_FLAG) && frame &&
                    frame->binary->kind == KIND_SYSTEM && !library_call_is(task, "syscall");
    return may_join ? task_with_own_id(task.process, (pid_t)futex_value(task)) : (struct task){0};
}

static bool is_contended_gomp_lock(struct task task) {
    return is_in_futex(task) && frame_is_openmp(task_frame(task, 0)) &&
           futex_value(task) == UINT32_MAX;
}

static bool is_in_spin_loop(struct task task) {
    enum { LOOP_SIZE = 32, AROUND = 2 * LOOP_SIZE };
    struct pc_info *frame = task_frame(task, 0);
    const uint8_t *code = elf_module_bytes(frame->binary, frame->address - LOOP_SIZE, AROUND);
    return !frame_is_openmp(frame) || (code && arch_is_busy_wait(code, AROUND));
}

// Where tail calls have left no name, a wait in an OpenMP runtime is for the team at any rate.
enum os_wait_kind thread_wait_kind(struct task task) {
    bool sleeps = is_in_futex(task);
    if (task.thread->signature.in_mpi || !(sleeps || task_spins_in_openmp(task)))
        return OS_WAIT_NONE;
    enum os_wait_kind kind = OS_WAIT_NONE;
    for (size_t i = 0; i < COUNT_OF(thread_calls) && !kind; i++)
        if (library_call_is(task, thread_calls[i].functions))
            kind = thread_calls[i].kind;
    if (kind != OS_WAIT_CRITICAL && is_contended_gomp_lock(task))
        return OS_WAIT_OMP_LOCK;
    if (kind)
        return kind;
    if (!sleeps)
        return is_in_spin_loop(task) ? OS_WAIT_TEAM : OS_WAIT_NONE;
    if (frame_is_openmp(task_frame(task, 0)))
        return OS_WAIT_TEAM;
    return joined_thread(task).thread ? OS_WAIT_JOIN : OS_WAIT_FUTEX;
}

static bool maps_same_file(const struct rank_capture *process, const struct mapping *mapping) {
    ARRAY_EACH (own, process->space.mappings)
        if (own->inode == mapping->inode && own->device == mapping->device)
            return true;
    return false;
}

// In ranks that have pid namespaces of their own, the number may fit several.
static struct task find_in_other_ranks(struct scene *scene, struct task waiter, pid_t owner) {
    const struct mapping *mapping =
        address_space_mapping(&waiter.process->space, task_argument(waiter, 0));
    struct task found = {0};
    for (size_t i = 0; mapping && i < scene->rank_count; i++) {
        struct task task = task_with_own_id(&scene->ranks[i], owner);
        if (!task.thread || !maps_same_file(task.process, mapping))
            continue;
        if (found.thread)
            return (struct task){0};
        found = task;
    }
    return found;
}

static bool has_all_threads(const struct rank_capture *process) {
    struct proc_stat stat;
    return proc_stat(process->target.pid, &stat) && stat.threads == process->threads.count;
}

static void set_holder(struct scene *scene, struct task task, pid_t owner,
                       struct observed_wait *wait) {
    if (owner <= 0)
        return;
    bool is_private = task_futex_is_private(task);
    bool is_contained = own_id_of(task_pid(task)) != task_pid(task);
    if (is_private || !is_contained)
        wait->holder = task_with_own_id(task.process, owner);
    if (!wait->holder.thread && !is_private)
        wait->holder = find_in_other_ranks(scene, task, owner);
    if (wait->holder.thread)
        return;
    if (is_private && has_all_threads(task.process))
        wait->step.owner = OWNER_ENDED;
    else if (!is_private && !is_contained && access(proc_path(owner, "").text, F_OK) == 0)
        *ARRAY_ADD(wait->processes) = owner;
}

static void observe_mutex(struct scene *scene, struct task task, struct observed_wait *wait) {
    pthread_mutex_t mutex;
    if (!task_read(task, task_argument(task, 0), &mutex, sizeof mutex) || !mutex.__data.__lock)
        return;
    wait->step.name = task_variable_at(task, task_argument(task, 0));
    set_holder(scene, task,
               inherits_priority(task) ? mutex.__data.__lock & FUTEX_TID_MASK
                                       : mutex.__data.__owner,
               wait);
}

// Only a writer is recorded. A thread sleeps on one of two words, which their alignment tells
// apart. A reader that gives way to writers sleeps on the first word, and finds no writer here.
static void observe_rwlock(struct scene *scene, struct task task, struct observed_wait *wait) {
    enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, WRITTEN = WRITE_PHASE | WRITE_LOCKED };
    pthread_rwlock_t lock;
    uint64_t word = task_argument(task, 0);
    uint64_t start = word - (word % _Alignof(pthread_rwlock_t)
                                 ? offsetof(pthread_rwlock_t, __data.__writers_futex)
                                 : offsetof(pthread_rwlock_t, __data.__wrphase_futex));
    bool is_on_first_word = futex_value(task) > WRITTEN;
    if (is_on_first_word || !task_read(task, start, &lock, sizeof lock))
        return;
    wait->step.name = task_variable_at(task, start);
    if ((lock.__data.__readers & WRITTEN) == WRITTEN)
        set_holder(scene, task, lock.__data.__cur_writer, wait);
}

static const char *critical_name(const char *variable) {
    if (!variable || !text_starts(variable, CRITICAL_PREFIX))
        return NULL;
    variable += strlen(CRITICAL_PREFIX);
    return intern_format("%.*s", (int)strcspn(variable, "."), variable);
}

static void observe_openmp_lock(struct task task, struct observed_wait *wait) {
    uint64_t lock = is_contended_gomp_lock(task) ? task_argument(task, 0) : 0;
    if (lock && wait->step.kind == OS_WAIT_CRITICAL)
        wait->step.name = critical_name(address_space_variable_name(&task.process->space, lock));
    else if (lock)
        wait->step.name = task_variable_at(task, lock);
    wait->holder = openmp_likely_holder(task, wait->step.kind);
    wait->step.link = LINK_INFERRED;
}

void thread_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait) {
    enum os_wait_kind kind = wait->step.kind;
    wait->step.timed = (is_in_futex(task) && task_argument(task, 3)) ||
                       (kind == OS_WAIT_SEMAPHORE && task_awaits_signals(task));
    if (kind == OS_WAIT_MUTEX)
        observe_mutex(scene, task, wait);
    else if (kind == OS_WAIT_RWLOCK)
        observe_rwlock(scene, task, wait);
    else if (kind == OS_WAIT_JOIN)
        wait->holder = joined_thread(task);
    else if (kind == OS_WAIT_CRITICAL || kind == OS_WAIT_OMP_LOCK)
        observe_openmp_lock(task, wait);
}
