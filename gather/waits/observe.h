// What one thread waits for, and who could end that wait.
#pragma once

#include "gather/waits/scene.h"

struct observed_wait {
    struct os_step step; // without its thread; `owner` is unknown unless it needs no more search
    struct task holder;  // the one thread that owns it
    pid_list processes;  // or else the processes that do
};
void observed_wait_release(struct observed_wait *wait);

// Cheap, since it goes by the capture. MPI's own waits count as none, unless they are on a file.
enum os_wait_kind task_wait_kind(struct task task);
// An owner is given only if the thread has stayed in its wait meanwhile.
struct observed_wait task_observe(struct scene *scene, struct task task);

// The system call that it is blocked in, or -1. A restarted call counts as what it was.
long task_system_call(struct task task);

// Each family of waits has a function that recognizes its kinds, and one that fills in the rest.
enum os_wait_kind thread_wait_kind(struct task task);
void thread_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait);
enum os_wait_kind gil_wait_kind(struct task task);
void gil_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait);
enum os_wait_kind file_lock_wait_kind(struct task task);
void file_lock_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait);
enum os_wait_kind child_wait_kind(struct task task);
void child_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait);
enum os_wait_kind io_wait_kind(struct task task);
void io_wait_observe(struct scene *scene, struct task task, struct observed_wait *wait);

// openmp_locks.c: the thread that seems to be in the critical section, or to have set the lock,
// that `waiter` waits for; {0} if none stands out.
struct task openmp_likely_holder(struct task waiter, enum os_wait_kind kind);

// file_locks.c: adds the locks that the ranks hold.
void file_locks_add_held(struct report *report, struct rank_capture *ranks, size_t count);
