// The processes above a process. These allocate nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The nearest one of this name, which may be the process itself; or 0.
pid_t ancestry_find_named(pid_t pid, const char *name);

// The same for mpirun and its like.
pid_t ancestry_find_launcher(pid_t pid);

// Whether `pid` is `ancestor`, or is below it.
bool ancestry_includes(pid_t pid, pid_t ancestor);

// Whether /proc hides a process that is known to exist, as it does root's with hidepid=2.
bool ancestry_is_hidden(pid_t parent);

// What has started a process: the nearest above it that is no shell or wrapper.
struct starter {
    pid_t pid;
    uint64_t start; // 0 if it is hidden
    bool is_new;    // it is hardly older than its child, so it is no service of the host's
};
struct starter ancestry_find_starter(pid_t pid);
