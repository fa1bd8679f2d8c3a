#include "gather/postmortem/core_rank.h"

#include "gather/inspect/signal_context.h"
#include "gather/postmortem/core_source.h"
#include "stack_frames.h"

// The signals that dump a core. gcore writes whichever one had stopped the process.
static bool is_fatal(int signal) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE,  SIGILL,  SIGABRT,
                                  SIGTRAP, SIGSYS, SIGXCPU, SIGXFSZ, SIGQUIT};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signal == signals[i])
            return true;
    return false;
}

static bool comes_of_an_instruction(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

static void take_signal_info(struct fault *fault, const siginfo_t *info) {
    bool was_sent = info->si_code <= 0;
    fault->code = info->si_code;
    fault->sender = was_sent ? info->si_pid : 0;
    fault->address = was_sent                  ? 0
                     : fault->signal == SIGSYS ? (uintptr_t)info->si_syscall
                                               : (uintptr_t)info->si_addr;
}

// The kernel fills in a frame's siginfo only for a handler that has asked for it. Otherwise the
// context may still tell of a page fault.
static void take_signal_frame(struct core_rank *rank, uint64_t address, const ucontext_t *context) {
    struct fault *fault = &rank->failure.fault;
    const struct address_space *space = &rank->capture.space;
    siginfo_t info = {0};
    address_space_read(space, arch_context_signal_info(address), &info, sizeof info);
    fault->context = address;
    fault->trap = context_trap(context);
    fault->trap_error = context_trap_error(context);
    registers_from_context(&fault->registers, context);
    bool is_page_fault = arch_fault_access(fault->trap, fault->trap_error) != ACCESS_UNKNOWN;
    if (info.si_signo != fault->signal ||
        (is_page_fault && info.si_code > 0 &&
         (uintptr_t)info.si_addr != arch_context_fault_address(context))) {
        info.si_addr = (void *)arch_context_fault_address(context);
        info.si_code =
            address_space_mapping(space, (uintptr_t)info.si_addr) ? SEGV_ACCERR : SEGV_MAPERR;
        rank->is_unexplained = !is_page_fault;
    }
    take_signal_info(fault, &info);
}

// The signal has struck while the handler that raised it was still running.
static void leave_handler(struct core_rank *rank) {
    struct address_space *space = &rank->capture.space;
    struct frame_cursor cursor;
    ucontext_t context;
    cursor_start(&cursor, space, &rank->failure.fault.registers, NULL, false);
    while (cursor.level < TRACE_HALF) {
        uint64_t address = arch_signal_context(cursor_sp(&cursor));
        if (cursor_step(&cursor) != STEP_DONE)
            return;
        if (cursor.interrupted && signal_context_read(space, address, &context)) {
            take_signal_frame(rank, address, &context);
            return;
        }
    }
}

static int order_by_size(const void *left, const void *right) {
    const struct mapping *a = left, *b = right;
    return ORDER(a->end - a->start, b->end - b->start);
}

// A core does not say where a handler's own stack is, as UCX gives it one. But those are small.
static uint64_t search_small_mappings(const struct address_space *space,
                                      const struct registers *registers, ucontext_t *context) {
    enum { SEARCHED = 64 << 20 };
    mapping_list candidates = {0};
    ARRAY_EACH (mapping, space->mappings)
        if (mapping->writable && !mapping->inode)
            *ARRAY_ADD(candidates) = *mapping;
    ARRAY_SORT(candidates, order_by_size);
    uint64_t address = 0, left = SEARCHED;
    ARRAY_EACH (mapping, candidates) {
        uint64_t size = mapping->end - mapping->start;
        if (address || size > left)
            break;
        left -= size;
        address = signal_context_find(space, mapping->start, size, registers, context);
    }
    free(candidates.items);
    return address;
}

// The signal was blocked, and has struck as the handler returned to the fault. The handler's frame
// is then still under the stack pointer, unless it had a stack of its own.
static void recall_handler(struct core_rank *rank) {
    enum { SEARCHED = 16 << 10 };
    const struct registers *registers = &rank->failure.fault.registers;
    uint64_t sp = registers->value[REGISTER_SP];
    const struct mapping *stack = address_space_mapping(&rank->capture.space, sp);
    size_t size = stack ? MIN(sp - stack->start, SEARCHED) : 0;
    ucontext_t context;
    uint64_t address =
        signal_context_find(&rank->capture.space, sp - size, size, registers, &context);
    address = address ?: search_small_mappings(&rank->capture.space, registers, &context);
    rank->is_unexplained = !address;
    if (address)
        take_signal_frame(rank, address, &context);
}

static long call_of(const struct core_rank *rank, const struct dumped_thread *thread) {
    uint8_t code[2 * CODE_AROUND] = {0};
    uint64_t pc = arch_registers_from_kernel(&thread->registers).value[REGISTER_PC];
    address_space_read(&rank->capture.space, pc - CODE_AROUND, code, sizeof code);
    return arch_current_call(&thread->registers, code);
}

// The handlers of Open MPI, UCX and gfortran print a backtrace and raise the signal again. The
// failure is the fault that they were called for. A handler of another signal may call abort(), so
// SIGABRT that strikes inside a handler is left as it is.
static void go_back_to_fault(struct core_rank *rank, const struct dumped_thread *thread) {
    if (call_of(rank, thread) < 0)
        recall_handler(rank);
    else if (comes_of_an_instruction(thread->signal))
        leave_handler(rank);
}

// glibc keeps the text of a failed assertion or heap check for the sake of core files.
static void read_abort_message(struct core_rank *rank) {
    struct address_space *space = &rank->capture.space;
    const struct mapping *libc = address_space_file(space, "libc.so* libc-2*");
    uint64_t variable =
        libc ? elf_module_variable(address_space_binary(space, libc), "__abort_msg") : 0;
    uint64_t message = 0;
    if (variable)
        address_space_read(space, libc->start + variable, &message, sizeof message);
    if (message)
        address_space_read(space, message + sizeof(unsigned), rank->failure.message,
                           sizeof rank->failure.message - 1);
}

static bool was_sent(const struct core_rank *rank) {
    return !rank->is_unexplained && rank->failure.fault.code <= 0;
}

static void find_failure(struct core_rank *rank, const struct core_file *core) {
    const struct dumped_thread *thread = core->threads.items;
    struct fault *fault = &rank->failure.fault;
    if (!is_fatal(thread->signal))
        return;
    *fault = (struct fault){.trigger = TRIGGER_CRASH,
                            .tid = thread->tid,
                            .signal = thread->signal,
                            .time = core->written,
                            .registers = arch_registers_from_core(&thread->registers)};
    take_signal_info(fault, &thread->info);
    rank->is_unexplained = thread->info.si_signo != fault->signal;
    if (was_sent(rank) && fault->sender == core->pid)
        go_back_to_fault(rank, thread);
    if (fault->signal == SIGQUIT ||
        (fault->signal == SIGABRT && was_sent(rank) && fault->sender != core->pid)) {
        rank->asked_by = fault->signal;
        return;
    }
    rank->has_failed = true;
    if (fault->signal == SIGABRT)
        read_abort_message(rank);
    rank->is_unexplained &= !rank->failure.message[0];
}

static void add_thread(struct core_rank *rank, const struct dumped_thread *dumped,
                       bool is_failing) {
    struct address_space *space = &rank->capture.space;
    struct captured_thread *thread = ARRAY_ADD(rank->capture.threads);
    thread->capture = (struct capture){
        .pid = rank->capture.target.pid,
        .tid = dumped->tid,
        .result = CAPTURE_STOPPED,
        .call = call_of(rank, dumped),
        .registers = is_failing ? rank->failure.fault.registers
                                : arch_registers_from_core(&dumped->registers),
    };
    if (dumped->vector.size)
        thread->capture.vector = (struct vector_registers){
            memory_copy(dumped->vector.start, dumped->vector.size), dumped->vector.size};
    unwind_stack(space, thread->capture.registers, NULL, true, &thread->trace);
    python_take_stack(space, dumped->tid, true, &thread->python);
    thread->signature = stack_signature_of(space, &thread->trace, &thread->python);
}

void core_rank_read(struct core_rank *rank, struct core_file *core, uint32_t number) {
    *rank = (struct core_rank){
        .capture = {.target = {.rank = number, .pid = core->pid}, .dumped = core->written}};
    address_space_load(&rank->capture.space, core_source(core));
    python_find_runtime(&rank->capture.space);
    find_failure(rank, core);
    ARRAY_EACH (thread, core->threads)
        add_thread(rank, thread, rank->has_failed && thread == core->threads.items);
    rank->capture.followed = rank->has_failed ? rank->failure.fault.tid : 0;
}

void core_rank_release(struct core_rank *rank) {
    rank_capture_release(&rank->capture);
}
