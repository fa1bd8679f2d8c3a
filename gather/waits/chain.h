// Follows a thread's wait from owner to owner, within its process and that process's descendants.
#pragma once

#include "gather/waits/scene.h"

struct chain {
    size_t count;
    struct task tasks[OS_STEP_LIMIT];
    struct os_step steps[OS_STEP_LIMIT];      // without their nodes
    bool closed;                              // see struct os_wait
    ARRAY(struct rank_capture *) descendants; // that were looked at, whether or not they are steps
};

struct chain chain_follow(struct scene *scene, struct task first);
void chain_release(struct chain *chain);

// The index of the thread's step, or -1.
int chain_find(const struct chain *chain, const struct captured_thread *thread);
