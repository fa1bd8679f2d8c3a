// The shared memory: memory that a rank shares with its host's agent. The rank makes it, hands it
// over through the agent's socket, and keeps no descriptor. Everything here is async-signal-safe.
#pragma once

#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/launch.h"
#include "common/trigger.h"
#include "signal-handler/arch/x86_64/registers.h"
#include "signal-handler/shm/recorder_shm.h"

// A rank wakes its agent with this. It is ignored by default, so a reused pid comes to no harm.
#define WAKE_SIGNAL SIGURG
// The agent sends orders as this signal, with si_code SI_QUEUE and an enum order as its value.
#define COMMAND_SIGNAL SIGSYS
enum agent_command { COMMAND_DIE = 0x41545001, COMMAND_UNWIND };

// The first byte of a message to the agent's socket.
enum { MESSAGE_SHM = 'S', MESSAGE_REQUEST = 'R', MESSAGE_DESCRIBE = 'D' };
enum { AGENT_SOCKET = 3 }; // the agent starts with its listening socket here

enum phase { PHASE_BEFORE_MPI, PHASE_IN_INIT, PHASE_RUNNING, PHASE_IN_FINALIZE, PHASE_FINALIZED };

// Program counters. A deep stack keeps its innermost and its outermost TRACE_HALF frames.
enum { TRACE_HALF = 384 };
#define TRACE_EXACT (1ULL << 63) // the frame was interrupted, so this is no return address
struct trace {
    uint64_t depth; // of the whole stack
    uint64_t top;   // the outermost stack pointer
    bool complete;  // the walk reached the outermost frame
    uint64_t pcs[2 * TRACE_HALF];
};

// The place of frame `level`, counted from the innermost. The second half of `pcs` is a ring.
static inline size_t trace_index(uint64_t level) {
    return level < TRACE_HALF ? level : TRACE_HALF + level % TRACE_HALF;
}

static inline void trace_add(struct trace *trace, uint64_t pc, bool exact, uint64_t sp) {
    trace->pcs[trace_index(trace->depth)] = (pc & ~TRACE_EXACT) | (exact ? TRACE_EXACT : 0);
    trace->depth++;
    trace->top = sp;
}

struct fault {
    enum trigger trigger;
    pid_t tid;
    int signal;
    int code; // si_code, or without a signal the exit or error code
    enum { BY_SIGNAL, BY_EXIT, BY_BARE_EXIT, BY_MPI_ABORT, BY_MPI_ERROR } exit_kind;
    pid_t sender;
    uint64_t address;
    uint64_t trap, trap_error; // the processor's vector and error code
    nanos time;                // wall clock
    struct registers registers;
};

// Starts a shared memory's message if it describes a C++ exception.
#define UNCAUGHT_MARK "\x01"

enum crash_stage { STAGE_NONE, STAGE_CLAIMED, STAGE_ANNOUNCED, STAGE_UNWOUND };

// The rank raises `count`, and the agent answers by making `heard`, a futex, equal to it.
struct rank_event {
    _Atomic uint32_t count, heard;
};

struct rank_shm {
    uint32_t size; // sizeof(struct rank_shm), as a check that both ends are of one build
    struct launch launch;
    uint64_t entry; // the program's entry point, which tells where it was loaded
    _Atomic uint32_t phase;
    _Atomic bool refused; // the agent takes another process for this rank
    _Atomic bool exited;  // by exit() or its relatives

    // The rank's first failure.
    _Atomic uint32_t stage;
    _Atomic uint32_t released; // a futex: the agent lets the rank die
    struct fault fault;
    char message[512]; // such as the text of a failed assertion
    struct trace trace;

    // A fault that the application's own handler is working on.
    struct {
        _Atomic pid_t tid;       // 0 if there is none
        _Atomic uint32_t serial; // counts the faults
        uint64_t low, high;      // the handler runs while the stack pointer is between these
        struct fault fault;
    } handling;

    struct rank_event termination; // SIGTERM or SIGINT
    _Atomic nanos terminated_at;   // the last of those, by the monotonic clock
    struct rank_event dump;        // atp_dump()
    struct rank_event ending;      // a profiled rank has finalized MPI or, without MPI, is exiting
    _Atomic bool profiled;         // set by the agent

    _Atomic uint32_t held_at_start; // a futex: the rank waits before main until the agent clears it

    // A thread's answer to COMMAND_UNWIND.
    struct {
        _Atomic uint32_t tid; // a futex: set when the trace is this thread's
        struct trace trace;
    } commanded;

    _Atomic bool counted; // a standstill of the counters means that the rank makes no progress
    _Atomic uint64_t own_progress; // atp_progress()
    struct recorder_shm recorder;  // last, since its pages stay untouched until they are needed
};

// For this long after SIGTERM, whatever ends a rank is taken for that signal's doing.
#define WINDING_DOWN (60 * SECOND)

static inline bool rank_shm_was_terminated(const struct rank_shm *shm, nanos within) {
    return shm->terminated_at && clock_now() < shm->terminated_at + within;
}

// Changes whenever the rank gets something done.
static inline uint64_t rank_shm_progress(const struct rank_shm *shm) {
    return shm->phase + shm->own_progress + recorder_completed(&shm->recorder);
}

static inline void futex_wait(_Atomic uint32_t *word, uint32_t value, nanos longest) {
    struct timespec timeout = clock_span(longest);
    syscall(SYS_futex, word, FUTEX_WAIT, value, &timeout);
}

static inline void futex_post(_Atomic uint32_t *word, uint32_t value) {
    *word = value;
    syscall(SYS_futex, word, FUTEX_WAKE, INT32_MAX);
}

static inline bool event_is_open(const struct rank_event *event) {
    return event->count != event->heard;
}

static inline void event_answer(struct rank_event *event) {
    if (event_is_open(event))
        futex_post(&event->heard, event->count);
}

// The agent's socket is abstract, so it needs no directory and goes away with the agent. Whoever
// binds the name starts the agent. Both ends check the other's uid.
static inline socklen_t agent_address(uint64_t job_key, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = "\0atp."};
    char *end = address->sun_path + sizeof "atp.";
    for (int shift = 60; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[job_key >> shift & 15];
    return end - (char *)address;
}

// The pid at the other end of a socket, or 0 if it belongs to another user.
static inline pid_t trusted_peer(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return known && peer.uid == geteuid() ? peer.pid : 0;
}
