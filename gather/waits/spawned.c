#include "gather/waits/spawned.h"

#include "common/ancestry.h"
#include "common/launch.h"
#include "common/proc.h"

enum { SPAWNED_LIMIT = 16, WRAPPER_DEPTH = 3 };

static bool is_above_rank(const struct scene *scene, pid_t pid) {
    for (size_t i = 0; i < scene->rank_count; i++)
        if (ancestry_includes(scene->ranks[i].target.pid, pid))
            return true;
    return false;
}

static bool is_spawned(pid_t pid) {
    AUTO_FREE char **environment = proc_strings(pid, "environ");
    struct launch launch = {0};
    launch_identify(environment, pid, &launch);
    return launch.is_spawned;
}

// Only Open MPI exports its state. The program may be under a script.
static bool is_through_init(pid_t pid, unsigned depth) {
    enum { INIT_COMPLETED = 2 };
    AUTO(address_space_release) struct address_space space;
    int32_t state;
    if (address_space_open(&space, pid) &&
        address_space_read_variable(&space, "libmpi.so*", "ompi_mpi_state", &state, sizeof state))
        return state >= INIT_COMPLETED;
    pid_list children = depth ? process_children(pid) : (pid_list){0};
    bool is_through = false;
    ARRAY_EACH (child, children)
        is_through = is_through || is_through_init(*child, depth - 1);
    free(children.items);
    return is_through;
}

pid_list spawned_find_starting(const struct scene *scene) {
    pid_t daemon = launch_daemon_above(scene->ranks[0].target.pid);
    pid_list siblings = daemon ? process_children(daemon) : (pid_list){0}, found = {0};
    ARRAY_EACH (pid, siblings)
        if (found.count < SPAWNED_LIMIT && clock_now() < scene->deadline &&
            !scene_rank(scene, *pid) && is_spawned(*pid) && !is_above_rank(scene, *pid) &&
            !is_through_init(*pid, WRAPPER_DEPTH))
            *ARRAY_ADD(found) = *pid;
    free(siblings.items);
    return found;
}
