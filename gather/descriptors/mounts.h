// The file systems that a process sees, by its mountinfo.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// Whose locks exclude those of this host.
enum lock_reach { LOCKS_OF_HOST, LOCKS_MAYBE_OF_ALL, LOCKS_OF_ALL };

struct mount {
    char type[32];  // "nfs4"
    dev_t device;   // means nothing on another host
    bool is_remote; // a server is behind it, so asking about a file may block for good
    enum lock_reach flock_reach, fcntl_reach;
    bool flock_is_fcntl; // its server takes the one for the other, so they exclude each other
};

// Finds a mount by its id in the text of a mountinfo file.
bool mount_parse(const char *mountinfo, uint64_t id, struct mount *mount);
// The same for a process.
bool mount_find(pid_t pid, uint64_t id, struct mount *mount);
