#include "gather/waits/chain.h"

#include <sys/syscall.h>

#include "common/ancestry.h"
#include "gather/inspect/lead_thread.h"
#include "gather/waits/closure.h"
#include "gather/waits/observe.h"

enum { CHILDREN_PER_STEP = 16 };

// How likely a thread is to be what the others wait for, where nothing names an owner.
enum interest {
    IDLE,          // as in a pool or an event loop
    WAITS_FOR_KIN, // for other threads or processes
    AWAITS_INPUT,
    BUSY, // it computes or sleeps
    HELD_UP,
    WAITS_FOR_LOCK,
};

static enum interest interest_of(struct task task) {
    static const enum interest of_kind[OS_WAIT_KIND_COUNT] = {
        [OS_WAIT_NONE] = BUSY,
        [OS_WAIT_FILE_LOCK] = WAITS_FOR_LOCK,
        [OS_WAIT_CHILD] = HELD_UP,
        [OS_WAIT_MUTEX] = WAITS_FOR_LOCK,
        [OS_WAIT_RWLOCK] = WAITS_FOR_LOCK,
        [OS_WAIT_GIL] = WAITS_FOR_LOCK,
        [OS_WAIT_CRITICAL] = WAITS_FOR_LOCK,
        [OS_WAIT_OMP_LOCK] = WAITS_FOR_LOCK,
        [OS_WAIT_JOIN] = WAITS_FOR_KIN,
        [OS_WAIT_TEAM] = WAITS_FOR_KIN,
        [OS_WAIT_BARRIER] = WAITS_FOR_KIN,
        [OS_WAIT_SEMAPHORE] = WAITS_FOR_KIN,
        [OS_WAIT_READ] = AWAITS_INPUT,
        [OS_WAIT_WRITE] = HELD_UP,
        [OS_WAIT_OPEN] = HELD_UP,
        [OS_WAIT_CONNECT] = HELD_UP,
        [OS_WAIT_ACCEPT] = AWAITS_INPUT,
        [OS_WAIT_FILE] = HELD_UP,
    };
    long call = task_system_call(task);
    if (!task.thread->signature.in_user_code || call == SYS_rt_sigtimedwait)
        return IDLE;
    return task.thread->capture.state == 'D' ? HELD_UP : of_kind[task_wait_kind(task)];
}

void chain_release(struct chain *chain) {
    free(chain->descendants.items);
}

int chain_find(const struct chain *chain, const struct captured_thread *thread) {
    for (size_t i = 0; i < chain->count; i++)
        if (chain->tasks[i].thread == thread)
            return (int)i;
    return -1;
}

// The last step in that process, or {0}.
static struct task step_in_process(const struct chain *chain, pid_t pid) {
    for (size_t i = chain->count; i-- > 0;)
        if (task_pid(chain->tasks[i]) == pid)
            return chain->tasks[i];
    return (struct task){0};
}

// The best of several threads, of those that are not yet in the chain.
struct choice {
    struct task task;
    enum interest interest;
};

static void consider(struct choice *choice, const struct chain *chain, struct task task) {
    if (chain_find(chain, task.thread) >= 0)
        return;
    enum interest interest = interest_of(task);
    if (!choice->task.thread || interest > choice->interest)
        *choice = (struct choice){task, interest};
}

static void consider_threads(struct choice *choice, const struct chain *chain,
                             struct rank_capture *process) {
    ARRAY_EACH (thread, process->threads)
        consider(choice, chain, (struct task){process, thread});
}

static bool is_new_descendant(const struct scene *scene, const struct chain *chain, pid_t pid) {
    return !step_in_process(chain, pid).thread && !scene_rank(scene, pid) &&
           ancestry_includes(pid, task_pid(chain->tasks[0]));
}

static void consider_descendants(struct choice *choice, struct scene *scene, struct chain *chain,
                                 const pid_list *pids) {
    size_t captured = 0;
    ARRAY_EACH (pid, *pids) {
        bool is_wanted = captured < CHILDREN_PER_STEP && is_new_descendant(scene, chain, *pid);
        struct rank_capture *process = is_wanted ? scene_capture(scene, *pid) : NULL;
        if (!process)
            continue;
        captured++;
        *ARRAY_ADD(chain->descendants) = process;
        consider(choice, chain, (struct task){process, lead_thread(process, LEAD_FOR_SNAPSHOT)});
    }
}

// Python's locks are semaphores, so there a worker that is stuck waits just as its joiner does.
static struct task find_likeliest(struct scene *scene, struct chain *chain, struct task waiter,
                                  enum os_wait_kind kind) {
    struct choice choice = {0};
    consider_threads(&choice, chain, waiter.process);
    if (kind != OS_WAIT_TEAM && process_count_actors(waiter.process)) {
        pid_list children = process_children(task_pid(waiter));
        consider_descendants(&choice, scene, chain, &children);
        free(children.items);
    }
    bool is_first_joiner = kind == OS_WAIT_SEMAPHORE && chain->count == 1;
    return choice.interest > (is_first_joiner ? IDLE : WAITS_FOR_KIN) ? choice.task
                                                                      : (struct task){0};
}

static void set_rank(struct os_step *step, struct rank_capture *rank) {
    step->owner = OWNER_RANK;
    step->owner_number = rank->target.rank;
    if (step->link == LINK_KNOWN && process_count_actors(rank) > 1)
        step->link = LINK_ONE_OF;
}

// A file lock's holders among the ranks are found in the merged report.
static void set_other_process(const struct scene *scene, const pid_list *pids,
                              struct os_step *step) {
    ARRAY_EACH (pid, *pids) {
        struct rank_capture *rank = scene_rank(scene, *pid);
        if (rank && step->kind != OS_WAIT_FILE_LOCK)
            set_rank(step, rank);
        if (rank)
            return;
    }
    step->owner = OWNER_OUTSIDER;
    step->outsider = scene_introduce(scene, pids->items[0]);
}

static struct task find_in_chain(const struct chain *chain, const pid_list *pids, pid_t except) {
    ARRAY_EACH (pid, *pids)
        if (*pid != except && step_in_process(chain, *pid).thread)
            return step_in_process(chain, *pid);
    return (struct task){0};
}

// Another thread may serve the pipe or give up the lock, and a signal handler may write to a pipe.
static struct task follow_into_own_process(const struct chain *chain, struct task waiter,
                                           struct os_step *step) {
    struct choice choice = {0};
    consider_threads(&choice, chain, waiter.process);
    if (step->kind == OS_WAIT_FILE_LOCK)
        return waiter;
    step->link = choice.interest > IDLE ? LINK_BESIDE : LINK_ONE_OF;
    return choice.interest > IDLE ? choice.task : waiter;
}

// A lock needs all of its holders, so one that is in the chain comes first. A pipe's other end
// needs only one process, and the waiter itself is the least likely.
static struct task follow_processes(struct scene *scene, struct chain *chain, struct task waiter,
                                    struct observed_wait *wait) {
    pid_list *pids = &wait->processes;
    struct task earlier = find_in_chain(chain, pids, task_pid(waiter));
    bool is_lock = wait->step.kind == OS_WAIT_FILE_LOCK;
    if (earlier.thread && is_lock)
        return earlier;
    if (pid_list_has(pids, task_pid(waiter)) && (is_lock || pids->count == 1))
        return follow_into_own_process(chain, waiter, &wait->step);
    struct choice choice = {0};
    consider_descendants(&choice, scene, chain, pids);
    if (choice.task.thread || earlier.thread)
        return choice.task.thread ? choice.task : earlier;
    size_t others = 0;
    ARRAY_EACH (pid, *pids)
        if (*pid != task_pid(waiter))
            pids->items[others++] = *pid;
    pids->count = others;
    set_other_process(scene, pids, &wait->step);
    return (struct task){0};
}

static bool names_no_owner(enum os_wait_kind kind) {
    return kind >= OS_WAIT_TEAM && kind <= OS_WAIT_FUTEX;
}

// Returns the thread of the next step, if there is one. Else it may set the step's owner.
static struct task find_owner(struct scene *scene, struct chain *chain, struct task waiter,
                              struct observed_wait *wait) {
    struct task holder = wait->holder;
    if (holder.thread && !step_in_process(chain, task_pid(holder)).thread) {
        set_rank(&wait->step, holder.process);
        return (struct task){0};
    }
    if (wait->processes.count)
        return follow_processes(scene, chain, waiter, wait);
    if (holder.thread || !names_no_owner(wait->step.kind))
        return holder;
    wait->step.link = LINK_BESIDE;
    return find_likeliest(scene, chain, waiter, wait->step.kind);
}

static bool needs_its_owner(struct task task, const struct os_step *step) {
    bool has_owner = step->owner != OWNER_UNKNOWN || step->lock.file;
    return !step->timed && (task_is_dormant(task) || (has_owner && step->link == LINK_KNOWN));
}

static bool is_closed(const struct scene *scene, const struct chain *chain) {
    for (size_t i = 0; i < chain->count; i++)
        if (!needs_its_owner(chain->tasks[i], &chain->steps[i]))
            return false;
    return tasks_sleep_together(chain->tasks, chain->count, scene->deadline);
}

struct chain chain_follow(struct scene *scene, struct task first) {
    struct chain chain = {0};
    bool is_cut = false;
    for (struct task task = first; task.thread;) {
        AUTO(observed_wait_release) struct observed_wait wait = task_observe(scene, task);
        chain.tasks[chain.count++] = task;
        struct task owner = find_owner(scene, &chain, task, &wait);
        int earlier = owner.thread ? chain_find(&chain, owner.thread) : -1;
        is_cut = owner.thread && earlier < 0 && chain.count == OS_STEP_LIMIT;
        struct os_step *step = &chain.steps[chain.count - 1];
        *step = wait.step;
        if (owner.thread && !is_cut) {
            step->owner = OWNER_STEP;
            step->owner_number = earlier < 0 ? chain.count : (size_t)earlier;
            step->lock = (struct file_lock){0};
        }
        if (step->owner == OWNER_UNKNOWN)
            step->link = LINK_KNOWN;
        task = earlier < 0 && !is_cut ? owner : (struct task){0};
    }
    chain.closed = !is_cut && is_closed(scene, &chain);
    return chain;
}
