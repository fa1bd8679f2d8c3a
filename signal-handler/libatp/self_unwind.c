#include "signal-handler/libatp/self_unwind.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#include "common/log.h"
#include "common/readable.h"
#include "signal-handler/arch/call_on_stack.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"
#include "stack_frames.h"

#define STRINGIFY(name) #name
#define SYMBOL(name) STRINGIFY(name) // libunwind's names are macros

enum { WALK_STACK = 96 << 10 };
// A timer ends a walk that finds no frame between two ticks, or that takes too many.
enum { TICK_LIMIT = 8 };
#define TICK_INTERVAL (250 * MILLISECOND)

static struct {
    __typeof__(unw_init_local2) *init;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get;
    char *stack; // the application's alternate stack may be too small for libunwind
} library;

// What a walk is for: a trace, a signal's frame, or a caller with its code in a range.
struct goal {
    struct trace *trace;
    const ucontext_t *context;
    uintptr_t code, code_size;
    uint64_t depth_limit;
};

static struct {
    atomic_flag busy;
    ucontext_t context;
    bool interrupted, finished;
    struct goal goal;
    enum frame_search search;
    uint64_t depth, depth_at_tick;
    int ticks;
    void *escape[5];
} walk;
static PER_THREAD volatile bool walking;

// libunwind exports _Unwind_*, which in the global scope would replace libgcc's and break C++
// exceptions. It is not called before a crash, because it then opens a pipe and keeps it.
void self_unwind_prepare(void) {
    if (signals_are_emulated()) // valgrind does not survive the timer's signal
        return;
    void *handle = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!handle) // the archive of scripts/package has its own
        handle = dlopen("libatp-unwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (handle) {
        library.init = dlsym(handle, SYMBOL(unw_init_local2));
        library.step = dlsym(handle, SYMBOL(unw_step));
        library.get = dlsym(handle, SYMBOL(unw_get_reg));
    }
    if (!handle)
        log_line("a failing thread will not unwind itself: %s", dlerror());
    dlerror();
    char *stack = mmap(NULL, WALK_STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack != MAP_FAILED && library.init && library.step && library.get)
        library.stack = stack;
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

static bool is_signal_return(unw_word_t pc, unw_word_t sp, unw_word_t next_pc, unw_word_t next_sp) {
    // A signal frame is the only kind that holds the caller's registers as a ucontext.
    const ucontext_t *saved = signal_frame_context(sp);
    return sp && next_sp - sp >= sizeof *saved && context_register(saved, REGISTER_PC) == next_pc &&
           context_register(saved, REGISTER_SP) == next_sp;
}

__attribute__((noinline)) static void walk_frames(void) {
    // libunwind blocks all signals, so a fault in it is fatal, and the timer could not end its wait
    // for the loader's lock. So look at the libraries, and wait for that lock, here first.
    if (dl_iterate_phdr(find_damage, NULL))
        return;
    const struct goal *goal = &walk.goal;
    unw_cursor_t cursor;
    if (library.init(&cursor, &walk.context, walk.interrupted ? UNW_INIT_SIGNAL_FRAME : 0) != 0)
        return;
    unw_word_t pc = 0, sp = 0;
    int more = 1;
    for (; more > 0 && walk.depth < goal->depth_limit; more = library.step(&cursor)) {
        unw_word_t last_pc = pc, last_sp = sp;
        library.get(&cursor, UNW_REG_IP, &pc);
        library.get(&cursor, UNW_REG_SP, &sp);
        bool exact = walk.depth++ ? is_signal_return(last_pc, last_sp, pc, sp) : walk.interrupted;
        if (goal->trace)
            trace_add(goal->trace, pc, exact, sp);
        if ((goal->context && signal_frame_context(sp) == goal->context) ||
            pc - goal->code < goal->code_size) {
            walk.search = FRAME_FOUND;
            return;
        }
    }
    if (goal->trace)
        goal->trace->complete = more == 0;
    walk.search = more == 0 ? FRAME_ABSENT : FRAME_NOT_REACHED;
    walk.finished = true;
}

// The kernel no longer sees this thread on its alternate stack, and would put a nested signal
// over the frames there, so that stack is switched off meanwhile.
static void walk_guarded(void) {
    stack_t alternate;
    sigset_t guards;
    sigfillset(&guards);
    sigdelset(&guards, SIGSEGV);
    sigdelset(&guards, SIGBUS);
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
    if (!library.stack || atomic_flag_test_and_set(&walk.busy))
        return false;
    walk.goal = goal;
    walk.search = FRAME_NOT_REACHED;
    walk.finished = false;
    walk.depth = walk.depth_at_tick = walk.ticks = 0;
    return true;
}

// No handler of the application's may run while the thread is on the walk's stack.
static void walk_from(const struct registers *registers, bool interrupted) {
    registers_to_context(registers, &walk.context);
    walk.interrupted = interrupted;
    sigset_t previous = signals_block_all();
    int timer;
    if (start_ticks(&timer)) {
        call_on_stack(walk_guarded, library.stack + WALK_STACK);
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
