// Why a rank has no agent.
#pragma once

#include <errno.h>
#include <stdbool.h>

enum obstacle_kind {
    OBSTACLE_INSTALLATION, // libatp cannot tell where it is installed
    OBSTACLE_MEMORY,       // the shared memory cannot be made
    OBSTACLE_CONNECT,
    OBSTACLE_CLONE,
    OBSTACLE_EXEC,
    OBSTACLE_AGENT_FAILED, // it ended as it started
    OBSTACLE_AGENT_DIED,   // later
    OBSTACLE_AGENT_SILENT,
    OBSTACLE_FOREIGN_SOCKET, // another user has the agent's address
    OBSTACLE_FOREIGN_PROC,   // /proc is not that of the rank's pid namespace
};

struct obstacle {
    enum obstacle_kind kind;
    int error;            // an errno, or 0
    char last_words[384]; // the last line that the agent or its loader printed
};

// Stores the kind with errno, and returns false. Async-signal-safe.
static inline bool obstacle_system(struct obstacle *obstacle, enum obstacle_kind kind) {
    *obstacle = (struct obstacle){.kind = kind, .error = errno};
    return false;
}

// The same without errno.
static inline bool obstacle_set(struct obstacle *obstacle, enum obstacle_kind kind) {
    *obstacle = (struct obstacle){.kind = kind};
    return false;
}
