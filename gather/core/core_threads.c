// Holds the threads still for a core, and finds their registers.
#include <string.h>

#include "gather/core/core_internal.h"
#include "gather/inspect/signal_context.h"

// How long a thread may take to stop: it needs a CPU, and the host may be overloaded.
#define STOP_TIME (5 * SECOND)

static struct core_thread *find_thread(const struct core *core, pid_t tid) {
    ARRAY_EACH (thread, core->threads)
        if (thread->capture.tid == tid)
            return thread;
    return NULL;
}

static void take_vector_registers(const struct stop_batch *batch, size_t index) {
    pid_t tid = batch->stops[index].tid;
    find_thread(batch->context, tid)->vector = arch_get_vector_registers(tid);
}

static void hold(struct core *core, struct thread_stop *stops, size_t count, nanos deadline) {
    thread_stop_all(&(struct stop_batch){stops, count, deadline, .visit = take_vector_registers,
                                         .context = core, .keeps_held = true});
    for (size_t i = 0; i < count; i++) {
        struct core_thread *thread = find_thread(core, stops[i].tid);
        thread->stop = stops[i];
        thread->was_held = stops[i].state == STOP_HELD;
        if (stops[i].state == STOP_GONE)
            thread->capture.state = 0;
    }
}

// Returns whether there were any.
static bool hold_new_threads(struct core *core, nanos deadline) {
    size_t before = core->threads.count;
    thread_list listed = source_threads(live_process(core->target->pid));
    ARRAY(struct thread_stop) stops = {0};
    ARRAY_EACH (entry, listed) {
        if (find_thread(core, entry->tid))
            continue;
        struct core_thread *thread = ARRAY_ADD(core->threads);
        thread->capture = (struct capture){.pid = core->target->pid, .tid = entry->tid};
        capture_peek(&thread->capture, &core->space);
        if (thread->capture.may_stop)
            ARRAY_ADD(stops)->tid = entry->tid;
    }
    hold(core, stops.items, stops.count, deadline);
    free(stops.items);
    free(listed.items);
    return core->threads.count > before;
}

// The tracer is a thread of its own, so that a write that hangs cannot keep the rank past the
// deadline. A thread may start another until it is held.
void *core_hold_threads(void *argument) {
    struct core *core = argument;
    nanos stop_deadline = clock_now() + STOP_TIME;
    stop_deadline = MIN(stop_deadline, core->deadline);
    thread_stop_block_signal();
    while (clock_now() < stop_deadline && hold_new_threads(core, stop_deadline))
        continue;
    futex_post(&core->stopped, 1);
    while (!core->copied && clock_now() < core->deadline)
        futex_wait(&core->copied, 0, core->deadline - clock_now());
    ARRAY_EACH (thread, core->threads)
        thread_stop_resume(&thread->stop);
    return NULL;
}

static bool is_return_address(const struct trace *trace, uint64_t word) {
    for (size_t level = 1; level < MIN(trace->depth, TRACE_HALF); level++)
        if (trace->pcs[level] == code_address(word))
            return true;
    return false;
}

// Code built with -O0 needs its frame pointer. The right one lies under a return address, and
// leads to the stack that the unwinder finds by searching. That also gives the link register.
static void find_frame_pointer(struct address_space *space, struct capture *capture) {
    struct trace searched, tried;
    unwind_stack(space, capture->registers, &capture->stack, true, &searched);
    if (arch_has_link_register() && searched.depth > 1)
        register_set(&capture->registers, arch_traits.return_register, searched.pcs[1]);
    unwind_stack(space, capture->registers, &capture->stack, false, &tried);
    for (size_t at = WORD_SIZE;
         tried.depth != searched.depth && at + WORD_SIZE <= capture->stack.size; at += WORD_SIZE) {
        uint64_t word;
        memcpy(&word, capture->stack.bytes + at, sizeof word);
        if (!is_return_address(&searched, word))
            continue;
        register_set(&capture->registers, REGISTER_FP, capture->stack.start + at - WORD_SIZE);
        unwind_stack(space, capture->registers, &capture->stack, false, &tried);
    }
    if (tried.depth != searched.depth)
        register_forget(&capture->registers, REGISTER_FP);
}

// The kernel saved all registers of the fault on the handler's stack, above where it waits now.
static void rewind_to_fault(const struct core *core, struct core_thread *thread) {
    enum { SEARCHED = 1 << 20 };
    struct kernel_registers *registers = &thread->stop.registers;
    uint64_t sp = arch_registers_from_kernel(registers).value[REGISTER_SP];
    ucontext_t context;
    if (core->fault->signal && thread->vector.size &&
        signal_context_find(&core->space, sp, SEARCHED, &core->fault->registers, &context))
        arch_restore_context(&context.uc_mcontext, core->live_tid, process_read, registers,
                             &thread->vector);
    arch_registers_to_kernel(registers, &core->fault->registers, -1);
}

bool core_is_failing(const struct core *core, const struct core_thread *thread) {
    return core->fault && core->fault->tid == thread->capture.tid;
}

void core_settle_registers(struct core *core, struct core_thread *thread) {
    if (core_is_failing(core, thread)) {
        rewind_to_fault(core, thread);
    } else if (core_thread_was_peeked(thread)) {
        find_frame_pointer(&core->space, &thread->capture);
        arch_registers_to_kernel(&thread->stop.registers, &thread->capture.registers,
                                 thread->capture.call);
    }
}
