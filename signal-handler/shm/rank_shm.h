// The memory that a rank shares with its host's agent. The rank makes it, hands it over through the
// agent's socket, and keeps no descriptor. A stray pointer of the application's can overwrite it,
// so the agent reads it only through gather/inspect/shm_view.h. All here is async-signal-safe.
#pragma once

#include "common/futex.h"
#include "common/launch.h"
#include "signal-handler/shm/agent_protocol.h"
#include "signal-handler/shm/fault.h"
#include "signal-handler/shm/rank_state.h"
#include "signal-handler/shm/recorder_shm.h"
#include "signal-handler/shm/stack_trace.h"

// "ATP", then the version of this layout.
#define RANK_SHM_MAGIC (0x4154502d73686d00ULL + 2)

// Far from the numbers that programs store, so that a stray write does not announce a failure.
enum crash_stage { STAGE_NONE, STAGE_CLAIMED = 0x5a6e0c01, STAGE_ANNOUNCED, STAGE_UNWOUND };

// The rank raises `count`, and the agent answers by making `heard`, a futex, equal to it.
struct rank_event {
    _Atomic uint32_t count, heard;
};

struct rank_shm {
    volatile uint64_t magic;
    struct launch launch;
    uint64_t entry; // the program's entry point, which tells where it was loaded
    _Atomic uint32_t phase;
    _Atomic bool refused; // the agent takes another process for this rank
    _Atomic bool exited;  // by exit() or its relatives

    // The rank's first failure.
    _Atomic uint32_t stage;
    _Atomic uint32_t released; // a futex: the agent lets the rank die
    struct fault fault;
    char message[FAULT_MESSAGE_SIZE]; // such as the text of a failed assertion
    struct trace trace;

    // A fault that the application's own handler is working on.
    struct {
        _Atomic pid_t tid;       // 0 if there is none
        _Atomic uint32_t serial; // counts the faults
        uint64_t low, high;      // the handler runs while the stack pointer is between these
        struct fault fault;
    } handling;

    struct rank_event events[EVENT_COUNT];
    _Atomic nanos terminated_at; // the last SIGTERM or SIGINT, by the monotonic clock
    _Atomic bool profiled;       // set by the agent

    _Atomic uint32_t held_at_start; // a futex: the rank waits before main until the agent clears it

    // A thread's answer to COMMAND_UNWIND.
    struct {
        _Atomic uint32_t tid; // a futex: set when the trace is this thread's
        struct trace trace;
    } commanded;

    _Atomic bool counted; // a standstill of the counters means that the rank makes no progress
    _Atomic uint64_t own_progress; // atp_progress()
    _Atomic bool repaired;         // the rank found this memory overwritten, and has cleared it
    volatile uint64_t end_magic;
    struct recorder_shm recorder; // last, since its pages stay untouched until they are needed
};

static inline bool rank_shm_was_terminated(const struct rank_shm *shm, nanos within) {
    return shm->terminated_at && clock_now() < shm->terminated_at + within;
}

static inline bool rank_shm_is_intact(const struct rank_shm *shm) {
    return shm->magic == RANK_SHM_MAGIC && shm->end_magic == RANK_SHM_MAGIC;
}
