// What a rank knows of its own failure.
#pragma once

#include <sys/types.h>

#include "common/clock.h"
#include "common/trigger.h"
#include "signal-handler/arch/registers.h"
#include "signal-handler/shm/output_tail.h"

struct fault {
    enum trigger trigger;
    pid_t tid;
    int signal;
    int code; // si_code, or without a signal the exit or error code
    enum {
        BY_SIGNAL,
        BY_EXIT,
        BY_BARE_EXIT,
        BY_WORKER_EXIT,
        BY_LATE_EXIT,   // after MPI_Finalize
        BY_LOADER,      // the dynamic loader has ended the running program
        BY_FAILED_LOAD, // the program could not be loaded, and this process stands in for it
        BY_MPI_ABORT,
        BY_MPI_ERROR
    } exit_kind;
    pid_t sender;
    uint64_t address;
    uint64_t trap, trap_error; // the processor's vector and error code
    nanos time;                // wall clock
    struct registers registers;
    struct output_mark printed;
    uint64_t context; // where the kernel has saved them and the vector registers, or 0
};

// A fault that the application's own handler is working on, unless it has left by a jump.
struct handled_fault {
    nanos since; // by the monotonic clock
    struct fault fault;
};
enum { HANDLING_SLOTS = 16 };

// A fault comes with a message, such as the text of a failed assertion.
enum { FAULT_MESSAGE_SIZE = 512 };
// Starts the message if it describes a C++ exception.
#define UNCAUGHT_MARK "\x01"
