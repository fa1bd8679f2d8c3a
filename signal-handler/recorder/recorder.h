// What libatp and the recorder library for an MPI ABI know of each other.
#pragma once

#include "signal-handler/shm/recorder_shm.h"

enum { TESTED_LIMIT = 16 };

// Per thread, and kept in libatp, whose thread-local storage is sure to be static.
struct recorder_thread {
    uintptr_t noted_site; // of the next call, where a Fortran binding or a shortcut comes between
    struct thread_record *thread;
    struct send_ring *sends;
    uint64_t failed_poll; // the call_key() of the last call, if that was a poll and found nothing
    struct probe_arguments {
        uint64_t comm;
        int32_t source, tag;
    } probed;         // if it was a probe
    int tested_count; // if it was a test: at least 1
    uint64_t tested[TESTED_LIMIT];
    // Kept by call_clock.h.
    struct call_clock {
        int64_t latest; // time that it has given
        struct clock_reading {
            uint64_t ticks;
            int64_t time;
        } anchor, measured; // the last reading, and the one at which `tick` was measured
        uint64_t tick;      // its length, in fixed point
        uint64_t reach;     // ticks after the anchor that need no reading
    } clock;
};
extern __thread struct recorder_thread atp_recorder_thread
    __attribute__((tls_model("initial-exec"), visibility("default")));

struct recorder_host {
    struct recorder_shm *shm;
    bool record;                     // otherwise calls are only counted
    void *(*find)(const char *name); // one of MPI's own symbols, or NULL
    void (*share_trace)(int memory); // hands a struct trace_shm to the agent
};

// Starts after MPI_Init. Returns false if this MPI library cannot be served.
bool atp_recorder_start(const struct recorder_host *host);

// Returns the wrapper for the function of this name, which will call `next`. Returns NULL if there
// is none, or if it already calls another function.
void *atp_recorder_bind(const char *name, void *next);

// Called before and after MPI_Finalize. Only a recorder that traces has it.
void atp_recorder_finalize(uintptr_t return_address, bool has_returned);
