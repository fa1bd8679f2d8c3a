// Whether anything but the threads of a chain could end its waits. Only that allows a proof.
#pragma once

#include "gather/waits/scene.h"

// For a thread in a futex call: whether no other process can wake it.
bool task_futex_is_private(struct task task);
// Whether it sleeps until another thread of its process wakes it.
bool task_is_dormant(struct task task);
// Whether it busy-waits or works inside an OpenMP runtime.
bool task_spins_in_openmp(struct task task);

// How many threads of the process could run the program's code without being woken by another.
size_t process_count_actors(struct rank_capture *process);

// Whether the tasks, and all other threads of their processes that could run the program's code,
// sleep at one moment in the calls in which they were captured, and those others are dormant.
bool tasks_sleep_together(const struct task *tasks, size_t count, nanos deadline);

// Whether the tasks sleep at one moment in waits that only another of the program's threads ends,
// such as for a lock or at an OpenMP barrier. A library's callback may end that on a condition.
bool tasks_wait_for_kin(const struct task *tasks, size_t count);
