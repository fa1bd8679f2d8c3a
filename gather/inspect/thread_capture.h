// Takes the registers and the top of the stack of other processes' threads, without disturbing
// their system calls. docs/architecture.md gives the rules.
#pragma once

#include "common/clock.h"
#include "gather/arch/arch.h"
#include "gather/inspect/python_frames.h"

struct capture {
    pid_t pid, tid;
    enum {
        CAPTURE_NOTHING, // it runs, or cannot be read, or is gone
        CAPTURE_PEEKED,  // it was blocked: only the stack pointer and program counter are known
        CAPTURE_STOPPED, // all registers are known
    } result;
    char state;    // the kernel's letter; 0 if the thread is gone
    unsigned cpu;  // that it last ran on
    bool may_stop; // stopping it would go unnoticed
    bool denied;   // the kernel refused
    long call;     // the system call that it is blocked in, or -1
    uint64_t arguments[6];
    uint64_t top; // the stack's outermost frame, if an earlier capture has found it
    struct registers registers;
    struct stack_copy stack;
    struct python_stack python; // of the same moment, if the space has an interpreter
    bool wants_vector;          // a stop also takes the vector registers
    struct vector_registers vector;
};

// Reads a blocked thread through /proc, without stopping it.
void capture_peek(struct capture *capture, const struct address_space *space);

// The same for a thread that is captured again and again, which is cheaper if it is running.
// `*call_file` starts as -1, and keeps that one thread's /proc/PID/task/TID/syscall open.
void capture_peek_again(struct capture *capture, const struct address_space *space, int *call_file);

// Stops each thread with ptrace for as long as the copy takes. Gives up at `deadline`, and leaves
// none stopped even if this process is killed.
struct stop_request {
    struct capture *capture;
    const struct address_space *space;
};
void capture_stop(const struct stop_request *requests, size_t count, nanos deadline);

// Calls `turn` until it returns false, on a thread that can stop others by itself. That saves
// capture_stop() starting one each time. A turn must not wait long once it has stopped threads.
void capture_as_tracer(bool (*turn)(void *state), void *state);

void capture_release(struct capture *capture);
