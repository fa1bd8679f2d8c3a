// What the parts of the core writer share.
#pragma once

#include <sys/uio.h>
#include <sys/user.h>

#include "common/futex.h"
#include "gather/inspect/rank_capture.h"

enum { PAGE = 4096, CHUNK_PAGES = 256, CHUNK = CHUNK_PAGES * PAGE };
// The XSAVE area starts with the x87 and SSE registers, whose last bytes belong to software.
enum { XSTATE_LIMIT = 16 << 10, XSTATE_SOFTWARE = 464 };

struct core_thread {
    struct capture capture;
    enum { FREE, ASKED, STOPPED } hold;
    long signal; // one of the application's that the stop has intercepted
    struct user_regs_struct registers;
    struct iovec xstate;
};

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
    struct address_space space; // its pid is that of a thread that lives
    ARRAY(struct core_thread) threads;
    ARRAY(struct segment) segments;
    _Atomic uint32_t stopped, copied; // futexes between the tracer and the writer
    int file, pagemap;
};

// The body of a thread that stops the rank's threads, posts `stopped`, and lets them go at
// `copied`.
void *core_hold_threads(void *argument);

bool core_is_failing(const struct core *core, const struct core_thread *thread);

// Gives a thread the registers that a debugger should see: for the failing one, those of its fault.
void core_settle_registers(struct core *core, struct core_thread *thread);

// The contents of the PT_NOTE segment.
void core_add_notes(struct core *core, struct buffer *notes);

static inline bool is_device(const char *path) {
    return text_starts(path, "/dev/") && !text_among(path, "/dev/zero* /dev/shm/* /dev/hugepages*");
}
