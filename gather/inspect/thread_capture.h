// Takes the registers and the top of the stack of other processes' threads, without disturbing
// their system calls. docs/architecture.md gives the rules.
#pragma once

#include "gather/inspect/unwind.h"
#include <sys/user.h>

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
    uint64_t top; // the stack's outermost frame, if an earlier look has found it
    struct registers registers;
    struct stack_copy stack;
};

// Reads a blocked thread through /proc, without stopping it.
void capture_peek(struct capture *capture, const struct address_space *space);

// The same for a thread that is looked at again and again, which is cheaper if it is running.
// `*watch` starts as -1, and holds a descriptor for that one thread.
void capture_peek_again(struct capture *capture, const struct address_space *space, int *watch);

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

// A running thread may enter a call such as epoll_wait just before ptrace stops it. This has the
// call start again rather than fail with EINTR.
void capture_undo_interruption(pid_t tid, struct user_regs_struct registers);

void capture_release(struct capture *capture);
