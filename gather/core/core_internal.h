// What the parts of the core writer share.
#pragma once

#include "common/futex.h"
#include "gather/inspect/rank_capture.h"
#include "gather/inspect/thread_stop.h"

struct core_thread {
    struct capture capture;
    struct thread_stop stop; // its registers go into the core, even if it was never stopped
    bool was_held;
    struct vector_registers vector;
};

// Whether all that is known of the thread was read as it slept.
static inline bool core_thread_was_peeked(const struct core_thread *thread) {
    return !thread->was_held && thread->capture.result == CAPTURE_PEEKED;
}

struct segment {
    const struct mapping *mapping;
    uint64_t size, offset; // of its contents in the file
    bool shared;
};

struct core {
    const struct target *target;
    const struct fault *fault; // NULL if the rank has not failed
    const char *path;
    uint64_t limit, written;
    nanos deadline;
    size_t page_size;
    struct address_space space;
    pid_t live_tid; // a thread through which /proc shows the memory
    ARRAY(struct core_thread) threads;
    ARRAY(struct segment) segments;
    _Atomic uint32_t stopped, copied; // futexes between the tracer and the writer
    int file, pagemap;                // descriptors
};

// The body of a thread that stops the rank's threads, posts `stopped`, and lets them go at
// `copied`.
void *core_hold_threads(void *argument);

bool core_is_failing(const struct core *core, const struct core_thread *thread);

// Gives a thread the registers that a debugger should see: for the failing one, those of its fault.
void core_settle_registers(struct core *core, struct core_thread *thread);

// The contents of the PT_NOTE segment.
void core_add_notes(struct core *core, struct buffer *notes);
