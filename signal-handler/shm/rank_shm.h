// The memory that a rank shares with its host's agent. The rank makes it, hands it over through the
// agent's socket, and keeps no descriptor. A stray pointer of the application's can overwrite it,
// so the agent reads it only through gather/inspect/shm_view.h, and the rank keeps its own state
// elsewhere (libatp/link/shared_memory.h). All here is async-signal-safe.
#pragma once

#include "common/futex.h"
#include "common/launch.h"
#include "signal-handler/shm/agent_protocol.h"
#include "signal-handler/shm/fault.h"
#include "signal-handler/shm/rank_state.h"
#include "signal-handler/shm/recorder_shm.h"
#include "signal-handler/shm/stack_trace.h"
#include "signal-handler/shm/uncaught_exception.h"

// "ATP", then the version of this layout.
#define RANK_SHM_MAGIC (0x4154502d73686d00ULL + 21)

// The values that make either side act are far from the numbers that programs store, and any other
// value means nothing. So a stray write announces no failure, raises no event and sets no flag.
enum crash_stage { STAGE_NONE, STAGE_CLAIMED = 0x5a6e0c01, STAGE_ANNOUNCED, STAGE_UNWOUND };
enum event_state { EVENT_RAISED = 0x5a6e0e01, EVENT_ANSWERED };
enum { FLAG_SET = 0x5a6e0f01 };

struct rank_shm {
    volatile uint64_t magic;
    struct launch launch;
    uint64_t entry; // the program's entry point, which tells where it was loaded
    _Atomic uint32_t phase;
    _Atomic uint32_t refused;   // FLAG_SET: the agent takes another process for this rank
    _Atomic uint32_t abandoned; // FLAG_SET: the process has turned out to be of another job
    _Atomic bool is_worker;     // it communicates without MPI, unless it starts that
    _Atomic bool exited;        // by exit() or its relatives
    _Atomic bool counted;  // a standstill of the counters means that the rank makes no progress
    _Atomic bool repaired; // the rank found this memory overwritten, and has cleared it

    // The rank's first failure.
    _Atomic uint32_t stage;
    _Atomic uint32_t released; // a futex: 1 once the agent lets the rank die
    struct fault fault;
    char message[FAULT_MESSAGE_SIZE]; // such as the text of a failed assertion
    struct trace trace;

    // A thread's number picks its slot. Of the threads that share one, the last to fault has it.
    struct {
        _Atomic pid_t tids[HANDLING_SLOTS]; // 0 while the slot holds no fault
        struct handled_fault faults[HANDLING_SLOTS];
    } handling;

    _Atomic uint32_t events[EVENT_COUNT]; // futexes that hold an event_state
    _Atomic nanos terminated_at;          // the last SIGTERM or SIGINT, by the monotonic clock
    _Atomic uint32_t profiled;            // FLAG_SET: the agent is taking a profile

    // A rank does not leave while PMIx is at work in its name. These futexes hold FLAG_SET or 0.
    struct {
        _Atomic uint32_t asking;        // a question is open
        _Atomic uint32_t must_finalize; // there is a connection that the launcher wants finalized
        _Atomic uint32_t closed;        // the rank is leaving, so there must be no more questions
    } pmix;

    _Atomic uint32_t held_at_start; // a futex: the rank waits before main until the agent clears it

    // A thread's answer to COMMAND_UNWIND.
    struct {
        _Atomic uint32_t tid; // a futex: set when the trace is this thread's
        struct trace trace;
    } commanded;

    _Atomic uint32_t has_uncaught; // FLAG_SET once `uncaught` is whole
    struct uncaught_exception uncaught;

    struct output_tail output[OUTPUT_STREAM_COUNT];

    _Atomic uint64_t own_progress; // atp_progress()
    volatile uint64_t end_magic;
    struct recorder_shm recorder; // last, since its pages stay untouched until they are needed
};

// Whether the rank, or the agent on its behalf, has begun to announce a failure.
static inline bool crash_stage_is_set(uint32_t stage) {
    return stage >= STAGE_CLAIMED && stage <= STAGE_UNWOUND;
}

static inline bool rank_shm_is_intact(const struct rank_shm *shm) {
    return __atomic_load_n(&shm->magic, __ATOMIC_ACQUIRE) == RANK_SHM_MAGIC &&
           __atomic_load_n(&shm->end_magic, __ATOMIC_ACQUIRE) == RANK_SHM_MAGIC;
}
