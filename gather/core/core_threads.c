// Holds the threads still for a core, and finds their registers.
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/core/core_internal.h"

// How long a thread may take to stop: it needs a CPU, and the host may be overloaded.
#define STOP_TIME (5 * SECOND)

static bool add_new_threads(struct core *core) {
    size_t before = core->threads.count;
    AUTO_FREE pid_t *tids = proc_list(proc_path(core->target->pid, "task").text);
    for (pid_t *tid = tids; *tid; tid++) {
        bool known = false;
        ARRAY_EACH (thread, core->threads)
            known |= thread->capture.tid == *tid;
        if (known)
            continue;
        struct core_thread *thread = ARRAY_ADD(core->threads);
        thread->capture = (struct capture){.pid = core->target->pid, .tid = *tid};
        capture_peek(&thread->capture, &core->space);
        if (thread->capture.may_stop && ptrace(PTRACE_SEIZE, *tid, NULL, NULL) == 0 &&
            ptrace(PTRACE_INTERRUPT, *tid, NULL, NULL) == 0)
            thread->hold = ASKED;
    }
    return core->threads.count > before;
}

static void take_stopped(struct core_thread *thread, int status) {
    pid_t tid = thread->capture.tid;
    thread->hold = STOPPED;
    thread->signal = status >> 16 ? 0 : WSTOPSIG(status);
    if (ptrace(PTRACE_GETREGS, tid, NULL, &thread->registers) == 0 && !thread->signal &&
        WSTOPSIG(status) == SIGTRAP)
        capture_undo_interruption(tid, thread->registers);
    thread->xstate = (struct iovec){NEW(uint8_t, XSTATE_LIMIT), XSTATE_LIMIT};
    if (ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &thread->xstate) != 0)
        thread->xstate.iov_len = ptrace(PTRACE_GETFPREGS, tid, NULL, thread->xstate.iov_base) == 0
                                     ? sizeof(elf_fpregset_t)
                                     : 0;
}

static bool has_answered(struct core_thread *thread) {
    int status = 0;
    if (thread->hold != ASKED)
        return true;
    pid_t found = waitpid(thread->capture.tid, &status, __WALL | WNOHANG);
    if (found > 0 && WIFSTOPPED(status)) {
        take_stopped(thread, status);
    } else if (found != 0) { // it has ended
        thread->hold = FREE;
        thread->capture.state = 0;
    }
    return found != 0;
}

// The tracer is a thread of its own. So a write that hangs cannot keep the rank past the deadline,
// and the kernel lets go of threads that were asked to stop but never did.
void *core_hold_threads(void *argument) {
    struct core *core = argument;
    nanos patience = MIN(core->deadline, clock_now() + STOP_TIME);
    while (clock_now() < patience && add_new_threads(core))
        ARRAY_EACH (thread, core->threads)
            while (!has_answered(thread) && clock_now() < patience)
                clock_pause(MILLISECOND / 4);
    futex_post(&core->stopped, 1);
    while (!core->copied && clock_now() < core->deadline)
        futex_wait(&core->copied, 0, core->deadline - clock_now());
    ARRAY_EACH (thread, core->threads)
        if (thread->hold == STOPPED)
            ptrace(PTRACE_DETACH, thread->capture.tid, NULL, thread->signal);
    return NULL;
}

static void set_registers(struct user_regs_struct *r, const struct registers *from) {
    unsigned long long *places[REGISTER_COUNT] = {
        &r->rax, &r->rdx, &r->rcx, &r->rbx, &r->rsi, &r->rdi, &r->rbp, &r->rsp, &r->r8,
        &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15, &r->rip};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        *places[i] = from->known & 1U << i ? from->value[i] : 0;
    r->cs = 0x33;
    r->ss = 0x2b;
    r->orig_rax = -1;
}

static bool is_return_address(const struct trace *trace, uint64_t word) {
    for (size_t level = 1; level < MIN(trace->depth, TRACE_HALF); level++)
        if (trace->pcs[level] == word)
            return true;
    return false;
}

// Code built with -O0 needs its frame pointer. The right one lies under a return address, and
// leads to the stack that the unwinder finds by searching.
static void find_frame_pointer(struct address_space *space, struct capture *capture) {
    struct trace searched, tried;
    unwind_stack(space, capture->registers, &capture->stack, true, &searched);
    unwind_stack(space, capture->registers, &capture->stack, false, &tried);
    for (size_t at = 8; tried.depth != searched.depth && at + 8 <= capture->stack.size; at += 8) {
        uint64_t word;
        memcpy(&word, capture->stack.bytes + at, sizeof word);
        if (!is_return_address(&searched, word))
            continue;
        capture->registers.value[REGISTER_FP] = capture->stack.start + at - 8;
        capture->registers.known |= 1 << REGISTER_FP;
        unwind_stack(space, capture->registers, &capture->stack, false, &tried);
    }
    if (tried.depth != searched.depth)
        capture->registers.known &= ~(1U << REGISTER_FP);
}

// The kernel saved all registers of the fault on the handler's stack, above where it waits now.
static bool find_fault_context(const struct core *core, uint64_t sp, mcontext_t *found) {
    AUTO_FREE uint8_t *stack = NEW(uint8_t, CHUNK);
    size_t size = process_read(core->space.pid, sp, stack, CHUNK);
    for (size_t at = -sp % 8; at + sizeof *found <= size; at += 8) {
        ucontext_t context;
        struct registers registers;
        memcpy(&context.uc_mcontext, stack + at, sizeof *found);
        registers_from_context(&registers, &context);
        *found = context.uc_mcontext;
        if (memcmp(registers.value, core->fault->registers.value, sizeof registers.value) == 0)
            return true;
    }
    return false;
}

static void rewind_to_fault(const struct core *core, struct core_thread *thread) {
    mcontext_t context;
    uint8_t *xstate = thread->xstate.iov_base;
    size_t size = thread->xstate.iov_len, legacy = sizeof(elf_fpregset_t);
    if (core->fault->signal && size && find_fault_context(core, thread->registers.rsp, &context)) {
        uint64_t saved = (uintptr_t)context.fpregs;
        thread->registers.eflags = context.gregs[REG_EFL];
        process_read(core->space.pid, saved, xstate, XSTATE_SOFTWARE);
        process_read(core->space.pid, saved + legacy, xstate + legacy, size - legacy);
    }
    set_registers(&thread->registers, &core->fault->registers);
}

bool core_is_failing(const struct core *core, const struct core_thread *thread) {
    return core->fault && core->fault->tid == thread->capture.tid;
}

void core_settle_registers(struct core *core, struct core_thread *thread) {
    if (core_is_failing(core, thread)) {
        rewind_to_fault(core, thread);
    } else if (thread->hold != STOPPED && thread->capture.result == CAPTURE_PEEKED) {
        find_frame_pointer(&core->space, &thread->capture);
        set_registers(&thread->registers, &thread->capture.registers);
        thread->registers.orig_rax = thread->capture.call;
    }
}

// Which memory goes in: the rules of vma_dump_size in the kernel's fs/coredump.c
