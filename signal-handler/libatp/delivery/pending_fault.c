#include "signal-handler/libatp/delivery/pending_fault.h"

#include "common/memory.h"
#include "common/readable.h"
#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/self_unwind.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

enum { CANARY = 0x41545021, USUAL_HANDLER_STACK = 64 << 10 };

// A handler may leave by longjmp or an exception, unseen. So a fault that seems to come from inside
// a handler may not, and both are kept until it matters.
enum { FIRST, NESTED };
static PER_THREAD struct pending_fault {
    struct fault fault;
    const struct handler_call *call; // NULL once the handler has returned
    const ucontext_t *context;
} faults[NESTED + 1];

static bool is_under(const struct pending_fault *pending, uint64_t sp) {
    return sp < (uintptr_t)pending->call;
}

// Such a signal arrives where the first one did, but says less.
static bool is_raised_again(const struct fault *fault, const struct fault *earlier) {
    const uint64_t *now = fault->registers.value, *before = earlier->registers.value;
    return fault->sender == rank.pid && fault->signal == earlier->signal &&
           now[REGISTER_PC] == before[REGISTER_PC] && now[REGISTER_SP] == before[REGISTER_SP];
}

// A rank may raise a signal in one place many times, as long as it has a handler for it.
const struct fault *pending_fault_original(const struct fault *fault, bool is_fatal) {
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (is_raised_again(fault, &faults[i].fault) &&
            (faults[i].fault.sender != rank.pid || (is_fatal && !faults[i].call)))
            return &faults[i].fault;
    return fault;
}

// Lets the agent report the fault if the handler never ends.
static void publish(const struct pending_fault *pending) {
    if (!rank_shm_is_intact(rank.shm))
        shared_memory_update();
    if (pending->fault.signal == SIGABRT && !crash_has_happened())
        crash_keep_message(&pending->fault, NULL);
    size_t slot = pending->fault.tid % HANDLING_SLOTS;
    rank.shm->handling.tids[slot] = 0;
    rank.shm->handling.faults[slot] = (struct handled_fault){clock_now(), pending->fault};
    rank.shm->handling.tids[slot] = pending->fault.tid;
}

void pending_fault_begin(struct handler_call *call, const siginfo_t *info,
                         const ucontext_t *context) {
    struct fault fault;
    fault_from_signal(&fault, info, context);
    struct pending_fault *pending =
        &faults[is_under(&faults[FIRST], fault.registers.value[REGISTER_SP]) ? NESTED : FIRST];
    faults[NESTED].call = NULL;
    *call = (struct handler_call){CANARY, pending};
    *pending = (struct pending_fault){*pending_fault_original(&fault, false), call, context};
    publish(pending);
}

void pending_fault_end(struct handler_call *call) {
    pid_t tid = call->pending->fault.tid;
    if (call->pending->call == call)
        call->pending->call = NULL;
    atomic_compare_exchange_strong(&rank.shm->handling.tids[tid % HANDLING_SLOTS], &tid, 0);
    if (call->pending == &faults[NESTED] && faults[FIRST].call)
        publish(&faults[FIRST]);
}

// The stack may be a coroutine's that has been freed. valgrind would complain of the test.
static bool has_canary(const struct handler_call *call) {
    return (signals_are_emulated() || address_is_readable((uintptr_t)call)) &&
           call->canary == CANARY;
}

// Later frames need not have overwritten the canary, so only the stack's chain of calls can tell.
static bool is_in_handler(const struct pending_fault *pending, const struct registers *registers,
                          bool interrupted, uint64_t sp) {
    if (!is_under(pending, sp) || !has_canary(pending->call))
        return false;
    enum frame_search search = self_unwind_find(registers, interrupted, pending->context);
    uint64_t depth = (uintptr_t)pending->call - sp;
    return search == FRAME_FOUND || (search == FRAME_NOT_REACHED && depth < USUAL_HANDLER_STACK);
}

const struct fault *pending_fault_around(const struct registers *registers, bool interrupted,
                                         uint64_t sp) {
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (is_in_handler(&faults[i], registers, interrupted, sp))
            return &faults[i].fault;
    return NULL;
}
