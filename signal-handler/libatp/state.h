// What libatp knows about the process that it lives in. This is private memory: the rank decides
// by it, and copies into its shared memory what the agent needs to see.
#pragma once

#include <limits.h>

#include "common/settings.h"
#include "signal-handler/shm/rank_shm.h"

#define EXPORTED __attribute__((visibility("default")))
// Other TLS models may allocate on first use.
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

struct rank {
    pid_t pid;            // 0 while the library is inert. A forked child keeps its parent's
    struct rank_shm *shm; // NULL while the library is inert, and never moves afterwards
    struct settings settings;
    struct launch launch;
    const char *host;
    uint32_t container;              // its container_mark()
    uint64_t entry;                  // the program's entry point
    char private_dir[PATH_MAX - 64]; // holds the agent and the recorders

    // A forked child starts with all of this cleared.
    struct rank_life {
        _Atomic uint32_t phase;
        _Atomic nanos terminated_at; // the last SIGTERM or SIGINT, by the monotonic clock
        _Atomic bool counted;        // its progress counters show all the progress that it makes
        _Atomic bool is_worker;      // see worker/worker.h
        _Atomic bool has_recorder, held_at_start, failed, exited, profile_ended;
    } life;
};
extern struct rank rank;

// False while inert, and in a rank's children. Async-signal-safe.
static inline bool rank_is_active(void) {
    return rank.pid && rank.pid == getpid();
}

// Whether it got SIGTERM or SIGINT at most this long ago. Async-signal-safe.
static inline bool rank_was_terminated(nanos within) {
    return rank.life.terminated_at && clock_now() < rank.life.terminated_at + within;
}

// The definition that one of libatp's wrappers hides, or NULL. Takes the loader's lock.
void *rank_next_symbol(const char *name);
