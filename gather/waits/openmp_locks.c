// OpenMP's locks keep no owner that can be read. But a thread that holds one has mostly called the
// runtime to take it earlier in one of the functions on its stack, which their code shows.
#include "gather/arch/arch.h"
#include "gather/symbols/function_table.h"
#include "gather/waits/library_call.h"
#include "gather/waits/observe.h"

enum { SCAN_LIMIT = 64 << 10, SCANNED_FRAMES = 32 };

struct lock_calls {
    const char *takes, *releases;
};
static const struct lock_calls critical_calls = {
    "GOMP_critical_start GOMP_critical_name_start kmpc_critical*",
    "GOMP_critical_end GOMP_critical_name_end kmpc_end_critical"};
static const struct lock_calls lock_calls = {"omp_set_lock* omp_set_nest_lock*",
                                             "omp_unset_lock* omp_unset_nest_lock*"};

// A compiler may move part of a section behind the call that ends it.
enum trace_of_lock { NEVER_TAKEN, TAKEN_AND_RELEASED, TAKEN };

// Where the call in front of a return address starts.
static uint64_t start_of_call(const struct pc_info *pc) {
    uint64_t direct = pc->address + 1 - arch_traits.call_size;
    const uint8_t *code = elf_module_bytes(pc->binary, direct, arch_traits.call_size);
    return code && arch_call_target(code, direct) ? direct
                                                  : pc->address + 1 - arch_traits.slot_call_size;
}

// By the instructions before the frame's own, or before the call that it has made.
static enum trace_of_lock trace_in_frame(struct task task, uint64_t level,
                                         const struct lock_calls *calls) {
    struct pc_info *pc = task_frame(task, level);
    uint64_t start = pc && pc->binary->kind != KIND_SYSTEM && pc->binary->kind != KIND_MPI
                         ? function_table_start(pc->binary, pc->address)
                         : 0;
    if (!start)
        return NEVER_TAKEN;
    uint64_t bias = trace_address(&task.thread->trace, level) - pc->address;
    uint64_t end = level ? start_of_call(pc) : pc->address;
    bool is_released = false;
    start = MAX(start, end - MIN(end, SCAN_LIMIT));
    const uint8_t *code =
        end > start ? elf_module_bytes(pc->binary, start, end - start + SLOT_BRANCH_LIMIT) : NULL;
    for (uint64_t address = end; code && address-- > start;) {
        const char *callee =
            library_callee(task, pc->binary, bias, address, code + (address - start));
        if (callee && text_among(callee, calls->takes))
            return is_released ? TAKEN_AND_RELEASED : TAKEN;
        is_released |= callee && text_among(callee, calls->releases);
    }
    return NEVER_TAKEN;
}

// Threads that spin do not show their lock, so there the place stands for it.
static bool wait_for_same_lock(struct task a, struct task b) {
    bool both_sleep = a.thread->capture.call >= 0 && b.thread->capture.call >= 0;
    return both_sleep ? task_argument(a, 0) == task_argument(b, 0)
                      : a.thread->signature.place == b.thread->signature.place;
}

// 0 if nothing speaks for it. A thread at a barrier has left the team's critical sections.
static int score_of(struct task task, struct task waiter, enum os_wait_kind kind) {
    if (!task.thread->signature.in_user_code)
        return 0;
    enum os_wait_kind own = task_wait_kind(task);
    enum trace_of_lock trace = NEVER_TAKEN;
    for (uint64_t level = 0; level < SCANNED_FRAMES && trace != TAKEN; level++) {
        enum trace_of_lock in_frame =
            trace_in_frame(task, level, kind == OS_WAIT_CRITICAL ? &critical_calls : &lock_calls);
        trace = MAX(trace, in_frame);
    }
    if (trace == NEVER_TAKEN || (trace != TAKEN && own == OS_WAIT_TEAM))
        return 0;
    return 2 * (int)trace + !(own == kind && wait_for_same_lock(task, waiter));
}

struct task openmp_likely_holder(struct task waiter, enum os_wait_kind kind) {
    struct task holder = {0};
    int best = 0;
    ARRAY_EACH (thread, waiter.process->threads) {
        struct task task = {waiter.process, thread};
        int score = score_of(task, waiter, kind);
        if (score >= best)
            holder = score > best ? task : (struct task){0};
        best = MAX(best, score);
    }
    return holder;
}
