#include "signal-handler/libatp/self_unwind.h"

#include <link.h>
#include <sys/mman.h>

#include "common/readable.h"
#include "signal-handler/arch/call_on_stack.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/libatp/unwinder/unwinder.h"
#include "stack_frames.h"

enum { WALK_STACK = 96 << 10 };
// A timer ends a walk that finds no frame between two ticks, or that takes too many.
enum { TICK_LIMIT = 8 };
#define TICK_INTERVAL (250 * MILLISECOND)

static char *walk_stack; // the application's alternate stack may be too small for the unwinder

// What a walk is for: a trace, a signal's frame, or a caller with its code in a range.
struct goal {
    struct trace *trace;
    const ucontext_t *context;
    uintptr_t code, code_size;
    uint64_t depth_limit;
};

static struct {
    atomic_flag busy;
    const struct registers *start;
    bool interrupted, finished;
    struct goal goal;
    enum frame_search search;
    uint64_t depth, depth_at_tick;
    int ticks;
    void *escape[5];
} walk;
static PER_THREAD volatile bool walking;

void self_unwind_prepare(void) {
    if (signals_are_emulated() || !unwinder_load()) // valgrind does not survive the timer's signal
        return;
    char *stack = mmap(NULL, WALK_STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    walk_stack = stack == MAP_FAILED ? NULL : stack;
}

bool self_unwind_intercept(const siginfo_t *info) {
    bool tick = info->si_code == SI_TIMER && info->si_value.sival_ptr == &walk;
    if (!walking || (!tick && info->si_code <= 0))
        return tick;
    if (!tick || walk.depth == walk.depth_at_tick || ++walk.ticks > TICK_LIMIT)
        __builtin_longjmp(walk.escape, 1);
    walk.depth_at_tick = walk.depth;
    return true;
}

// The loader has turned the section's offsets into addresses, unless it has been read anew.
static bool is_relocated(const ElfW(Dyn) * entry, size_t size, uintptr_t base) {
    for (; size >= sizeof *entry; entry++, size -= sizeof *entry)
        if (entry->d_tag == DT_STRTAB)
            return entry->d_un.d_ptr >= base;
    return false;
}

static bool is_damaged(const ElfW(Phdr) * segment, uintptr_t base) {
    if (segment->p_type != PT_DYNAMIC || !(segment->p_flags & PF_W))
        return false;
    uintptr_t start = base + segment->p_vaddr;
    return !address_is_readable(start) ||
           !address_is_readable(start + segment->p_memsz - sizeof(uint64_t)) ||
           !is_relocated((const ElfW(Dyn) *)start, segment->p_memsz, base);
}

// Finds a library whose file has been overwritten or truncated.
static int find_damage(struct dl_phdr_info *info, size_t size, void *data) {
    bool damaged = !address_is_readable((uintptr_t)info->dlpi_phdr);
    for (int i = 0; i < info->dlpi_phnum && !damaged; i++)
        damaged = is_damaged(&info->dlpi_phdr[i], info->dlpi_addr);
    return damaged;
}

static bool visit_frame(uint64_t pc, uint64_t sp, bool exact) {
    const struct goal *goal = &walk.goal;
    if (walk.depth == goal->depth_limit)
        return false;
    walk.depth++;
    if (goal->trace)
        trace_add(goal->trace, pc, exact, sp);
    if ((goal->context && signal_frame_context(sp) == goal->context) ||
        pc - goal->code < goal->code_size)
        walk.search = FRAME_FOUND;
    return walk.search != FRAME_FOUND;
}

__attribute__((noinline)) static void walk_frames(void) {
    // libunwind blocks all signals, so a fault in it is fatal, and the timer could not end its wait
    // for the loader's lock. So look at the libraries, and wait for that lock, here first.
    if (dl_iterate_phdr(find_damage, NULL))
        return;
    enum walk_end end = unwinder_walk(walk.start, walk.interrupted, visit_frame);
    if (walk.goal.trace)
        walk.goal.trace->complete = end == WALK_COMPLETE;
    if (end == WALK_COMPLETE)
        walk.search = FRAME_ABSENT;
    walk.finished = end != WALK_NOT_STARTED;
}

// The kernel no longer sees this thread on its alternate stack, and would put a nested signal
// over the frames there, so that stack is switched off meanwhile.
static void walk_guarded(void) {
    stack_t alternate;
    sigset_t guards;
    sigfillset(&guards);
    sigdelset(&guards, SIGSEGV);
    sigdelset(&guards, SIGBUS);
    sigdelset(&guards, SIGILL); // from a return address whose signature is wrong
    sigdelset(&guards, COMMAND_SIGNAL);
    signals_swap_stack(&(stack_t){.ss_flags = SS_DISABLE}, &alternate);
    signals_restore(&guards);
    if (__builtin_setjmp(walk.escape) == 0) {
        walking = true;
        walk_frames();
    }
    walking = false;
    signals_block_all();
    alternate.ss_flags &= ~SS_ONSTACK;
    signals_swap_stack(&alternate, NULL);
}

// glibc's timer_create may allocate, so this goes to the kernel.
static bool start_ticks(int *timer) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = COMMAND_SIGNAL,
                             .sigev_value.sival_ptr = &walk,
                             ._sigev_un._tid = (pid_t)syscall(SYS_gettid)};
    struct itimerspec period = {clock_span(TICK_INTERVAL), clock_span(TICK_INTERVAL)};
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, timer) != 0)
        return false;
    syscall(SYS_timer_settime, *timer, 0, &period, NULL);
    return true;
}

static bool claim_walk(struct goal goal) {
    if (!walk_stack || atomic_flag_test_and_set(&walk.busy))
        return false;
    walk.goal = goal;
    walk.search = FRAME_NOT_REACHED;
    walk.finished = false;
    walk.depth = walk.depth_at_tick = walk.ticks = 0;
    return true;
}

// No handler of the application's may run while the thread is on the walk's stack.
static void walk_from(const struct registers *registers, bool interrupted) {
    walk.start = registers;
    walk.interrupted = interrupted;
    sigset_t previous = signals_block_all();
    int timer;
    if (start_ticks(&timer)) {
        call_on_stack(walk_guarded, walk_stack + WALK_STACK);
        syscall(SYS_timer_delete, timer);
    }
    signals_restore(&previous);
}

bool self_unwind(const struct registers *registers, bool interrupted, struct trace *trace) {
    if (!claim_walk((struct goal){.trace = trace, .depth_limit = TRACE_DEPTH_LIMIT}))
        return false;
    trace->depth = 0;
    walk_from(registers, interrupted);
    bool finished = walk.finished;
    atomic_flag_clear(&walk.busy);
    return finished;
}

static enum frame_search search_for(struct goal goal, const struct registers *registers,
                                    bool interrupted) {
    if (!claim_walk(goal))
        return FRAME_NOT_REACHED;
    walk_from(registers, interrupted);
    enum frame_search search = walk.search;
    atomic_flag_clear(&walk.busy);
    return search;
}

enum frame_search self_unwind_find(const struct registers *registers, bool interrupted,
                                   const ucontext_t *context) {
    return search_for((struct goal){.context = context, .depth_limit = TRACE_DEPTH_LIMIT},
                      registers, interrupted);
}

bool self_unwind_has_caller(const struct registers *registers, uintptr_t code, size_t size,
                            unsigned depth) {
    struct goal goal = {.code = code, .code_size = size, .depth_limit = depth};
    return search_for(goal, registers, true) == FRAME_FOUND;
}
