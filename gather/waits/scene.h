// The processes of a host as far as waits lead to them, and the bounds on that search.
#pragma once

#include "gather/descriptors/descriptors.h"
#include "gather/waits/task.h"

typedef ARRAY(pid_t) pid_list;
bool pid_list_has(const pid_list *list, pid_t pid);

struct scene {
    struct rank_capture *ranks;
    size_t rank_count;
    nanos deadline; // after it, no more processes are captured or searched

    // The rest is private.
    ARRAY(struct rank_capture *) others;
    descriptor_list descriptors; // of all processes that can be read, by target
    bool has_descriptors, lacks_some;
};
void scene_release(struct scene *scene);

// The rank with this pid, or NULL.
struct rank_capture *scene_rank(const struct scene *scene, pid_t pid);
// Captures a process that is no rank, once. NULL if it is gone, or if the bounds are reached.
struct rank_capture *scene_capture(struct scene *scene, pid_t pid);

// The host's descriptors that have this target, apart from ATP's own. Returns the first.
const struct descriptor *scene_descriptors(struct scene *scene, const char *target,
                                           const struct descriptor **end);

// The living children of a process, apart from ATP's own. The caller frees the items.
pid_list process_children(pid_t pid);
// "convert in.png", interned: the start of its command line.
const char *process_command(pid_t pid);
// "sleep (pid 812 on n2, a child of rank 3)", interned.
const char *scene_introduce(const struct scene *scene, pid_t pid);
