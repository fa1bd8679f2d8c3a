// Captures and unwinds every thread of a host's ranks, once or several times.
#pragma once

#include "common/proc.h"
#include "gather/inspect/frame_builder.h"
#include "gather/inspect/shm_view.h"
#include "gather/inspect/stack_signature.h"
#include "gather/inspect/thread_capture.h"

// A rank to capture.
struct target {
    uint32_t rank;
    pid_t pid;
    uint64_t start;       // see struct proc_stat
    struct shm_view *shm; // NULL if it runs without ATP
};

static inline bool target_is_running(const struct target *target) {
    return proc_is_running(target->pid, target->start);
}

struct captured_thread {
    struct capture capture;
    struct trace trace; // empty if the thread could not be read
    struct python_stack python;
    struct stack_signature signature;
};

// The last capture of a rank.
struct rank_capture {
    struct target target;
    struct address_space space;
    ARRAY(struct captured_thread) threads; // empty if the process is gone
    uint64_t mapped_size; // the process's size when `space` was read; 0 has it read again
    bool denied;          // the kernel refused to let some thread be read
    bool gentle;          // never stop a thread that is blocked
    nanos dumped;         // if it was made from a core file: when that was written
    bool for_values;      // threads keep their copied stacks, and their vector registers
    pid_t followed; // if set, only this thread is captured, with the mappings that were read last
    pid_t stuck_thread;   // if set, the thread that the others are found to wait for
    int call_file_plus_1; // the descriptor of capture_peek_again(), such that 0 is none
};

// Takes all stacks first, and unwinds them afterwards. A rank that has gone keeps its last capture.
void rank_capture_take(struct rank_capture *ranks, size_t count);
void rank_capture_release(struct rank_capture *rank);
