// What libatp knows about the process that it lives in.
#pragma once

#include <limits.h>

#include "common/settings.h"
#include "signal-handler/shm/rank_shm.h"

#define EXPORTED __attribute__((visibility("default")))
// Other TLS models may allocate on first use.
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

struct rank {
    pid_t pid;            // 0 while the library is inert. A forked child keeps its parent's
    struct rank_shm *shm; // never NULL, and never moves once `pid` is set
    struct settings settings;
    char private_dir[PATH_MAX - 64]; // holds the agent
};
extern struct rank rank;

// False while inert, and in a rank's children. Async-signal-safe.
static inline bool rank_is_active(void) {
    return rank.pid && rank.pid == getpid();
}

// Makes this process the rank, whatever it was taken for: it is about to start MPI.
void rank_claim(void);

// The definition that one of our wrappers hides. Not async-signal-safe.
void *rank_next_symbol(const char *name);
