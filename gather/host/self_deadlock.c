#include "gather/host/self_deadlock.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "common/files.h"
#include "common/proc.h"
#include "common/subprocess.h"
#include "gather/snapshot/fault_describe.h"

#define PROOF_TIME (3 * SECOND)

// The functions of glibc under which a lock of its allocator can be held.
#define ALLOCATOR_FUNCTIONS \
    "malloc* calloc realloc* free cfree memalign posix_memalign aligned_alloc valloc " \
    "pvalloc mallinfo* mallopt fork __fork __libc_fork __libc_mall* __libc_calloc " \
    "__libc_realloc* " \
    "__libc_free __libc_memalign __libc_valloc __libc_pvalloc __posix_memalign __malloc_* " \
    "__GI___libc_malloc __GI___libc_realloc __GI___libc_free _int_* _mid_memalign"

struct lock_wait {
    const struct target *target;
    const struct handled_fault *handled;
    uint64_t lock;
};

// The lock that a thread sleeps on with no timeout, or 0. A lock that is shared between processes
// does not count: any of them may release it, and their thread numbers need not differ.
static uint64_t awaited_lock(const struct capture *capture) {
    enum { CONTENDED = 2 };
    bool waits = capture->state == 'S' && capture->call == SYS_futex &&
                 (uint32_t)capture->arguments[1] == FUTEX_WAIT_PRIVATE &&
                 (uint32_t)capture->arguments[2] == CONTENDED && !capture->arguments[3];
    return waits ? capture->arguments[0] : 0;
}

static uint64_t peek_awaited_lock(pid_t pid, pid_t tid) {
    AUTO(capture_release) struct capture capture = {.pid = pid, .tid = tid};
    capture_peek(&capture, &(struct address_space){0});
    return awaited_lock(&capture);
}

// Grows whenever the thread wakes and sleeps again.
static uint64_t count_sleeps(pid_t tid) {
    char status[4096];
    file_peek(proc_path(tid, "status").text, status, sizeof status);
    return proc_status_field(status, "voluntary_ctxt_switches", 10);
}

// Whoever releases a contended lock wakes one of its waiters. So while this sum stays the same,
// the lock has not changed hands.
static uint64_t digest_waiters(const struct lock_wait *wait) {
    uint64_t digest = 0;
    thread_list threads = source_threads(live_process(wait->target->pid));
    ARRAY_EACH (thread, threads)
        if (peek_awaited_lock(wait->target->pid, thread->tid) == wait->lock)
            digest += hash_mix(thread->tid, count_sleeps(thread->tid));
    free(threads.items);
    return digest;
}

static bool owns_mutex(const struct lock_wait *wait) {
    pthread_mutex_t mutex;
    pid_t tid = wait->handled->fault.tid;
    return process_read(tid, wait->lock, &mutex, sizeof mutex) == sizeof mutex &&
           mutex.__data.__owner == tid;
}

static bool is_in_libc(struct pc_info *pc) {
    return pc && text_among(text_basename(pc->binary->path), "libc.so* libc-2*");
}

// Whether glibc's allocator is among the frames from level `first` up to `end`.
static bool has_allocator_frame(struct address_space *space, const struct trace *trace,
                                uint64_t first, uint64_t end) {
    for (uint64_t level = first; level < MIN(end, TRACE_HALF); level++) {
        struct pc_info *pc = address_space_pc(space, trace_address(trace, level));
        if (is_in_libc(pc) && pc_function(pc) && text_among(pc_function(pc), ALLOCATOR_FUNCTIONS))
            return true;
    }
    return false;
}

// The first level from `level` on that is not in libc.
static uint64_t skip_libc(struct address_space *space, const struct trace *trace, uint64_t level) {
    while (level < MIN(trace->depth, TRACE_HALF) &&
           is_in_libc(address_space_pc(space, trace_address(trace, level))))
        level++;
    return level;
}

// The allocator's locks record no owner, but are never held on return from it. A thread that runs
// in libc may be in a part of the allocator that has no name.
static bool may_hold_allocator_lock(struct address_space *space,
                                    const struct captured_thread *thread) {
    const struct trace *trace = &thread->trace;
    return !trace->complete || has_allocator_frame(space, trace, 0, trace->depth) ||
           (thread->capture.state != 'S' && skip_libc(space, trace, 0) > 0);
}

// With `is_allocator_lock` only a thread inside the allocator can release it. Else any thread can
// that does not wait for it too, MPI's helper threads included.
static bool others_may_release(const struct lock_wait *wait, struct rank_capture *rank,
                               bool is_allocator_lock) {
    ARRAY_EACH (thread, rank->threads) {
        bool waits_too = awaited_lock(&thread->capture) == wait->lock;
        if (!waits_too && (!is_allocator_lock || may_hold_allocator_lock(&rank->space, thread)))
            return true;
    }
    return false;
}

// Stopping a waiter to read its stack would count as waking it, so blocked threads are only peeked
// at. That may not be enough to unwind one, but where it has not moved, its earlier stack holds.
static void complete_from(struct captured_thread *thread, const struct rank_capture *earlier) {
    const uint64_t *now = thread->capture.registers.value;
    ARRAY_EACH (before, earlier->threads) {
        const uint64_t *then = before->capture.registers.value;
        if (before->capture.tid == thread->capture.tid && now[REGISTER_SP] == then[REGISTER_SP] &&
            now[REGISTER_PC] == then[REGISTER_PC])
            thread->trace = before->trace;
    }
}

static bool stays_locked(const struct lock_wait *wait, const struct rank_capture *earlier,
                         bool is_allocator_lock) {
    uint64_t waiters = digest_waiters(wait);
    AUTO(rank_capture_release) struct rank_capture rank = {.target = *wait->target, .gentle = true};
    rank_capture_take(&rank, 1);
    ARRAY_EACH (thread, rank.threads)
        if (!thread->trace.complete)
            complete_from(thread, earlier);
    return rank.threads.count && !others_may_release(wait, &rank, is_allocator_lock) &&
           digest_waiters(wait) == waiters;
}

static bool is_proven(const struct lock_wait *wait, struct rank_capture *rank,
                      const struct trace *trace) {
    struct address_space *space = &rank->space;
    uint64_t level = fault_level(&wait->handled->fault, trace);
    if (!level) // the handler has left by a jump
        return false;
    bool reenters_allocator = has_allocator_frame(space, trace, 0, skip_libc(space, trace, 0)) &&
                              has_allocator_frame(space, trace, level, trace->depth);
    return (owns_mutex(wait) || stays_locked(wait, rank, reenters_allocator)) &&
           peek_awaited_lock(wait->target->pid, wait->handled->fault.tid) == wait->lock;
}

// Reading binaries may fail in ways that the agent must survive, so this is a process of its own.
static void print_proof(const void *argument) {
    const struct lock_wait *wait = argument;
    AUTO(rank_capture_release) struct rank_capture rank = {.target = *wait->target};
    rank_capture_take(&rank, 1);
    ARRAY_EACH (thread, rank.threads)
        if (thread->capture.tid == wait->handled->fault.tid &&
            awaited_lock(&thread->capture) == wait->lock && is_proven(wait, &rank, &thread->trace))
            dprintf(STDOUT_FILENO, "proven");
}

bool handler_waits_for_itself(const struct target *target, const struct handled_fault *handled) {
    struct lock_wait wait = {target, handled, peek_awaited_lock(target->pid, handled->fault.tid)};
    if (!wait.lock)
        return false;
    AUTO_FREE char *proof =
        subprocess_function_output(print_proof, &wait, clock_now() + PROOF_TIME);
    return text_starts(proof, "proven");
}
