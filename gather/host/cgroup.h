// The cgroup that limits a process's memory, in either version of the kernel's interface.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup {
    // Without a memory cgroup, the whole host stands in for it.
    enum cgroup_version { CGROUP_NONE, CGROUP_V1, CGROUP_V2 } version;
    const char *path; // its folder; interned
    bool is_in_step;  // Slurm tracks the process by a cgroup, of any controller
};

struct cgroup cgroup_of_process(pid_t pid);
// From the text of /proc/PID/cgroup, with the hierarchies mounted in `root`.
struct cgroup cgroup_parse(const char *membership, const char *root);

// How many of its processes the kernel has killed for memory. 0 if that cannot be read.
uint64_t cgroup_oom_kills(const struct cgroup *cgroup);
// The lowest limit of this cgroup and those above it, in bytes; 0 if there is none.
uint64_t cgroup_memory_limit(const struct cgroup *cgroup);
// How many more bytes its processes can have before one is killed, at a limit or by the host.
uint64_t cgroup_memory_room(const struct cgroup *cgroup);

// The kernel's notice that a cgroup is out of memory, which comes before its victim has ended.
struct oom_watch {
    struct pollfd event; // the descriptor is -1 if there is no such notice
    uint64_t kills;
};
struct oom_watch cgroup_watch_oom(const struct cgroup *cgroup);
// Whether it has come since the last call.
bool cgroup_take_oom(const struct cgroup *cgroup, struct oom_watch *watch);
