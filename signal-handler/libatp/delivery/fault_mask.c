#include "signal-handler/libatp/delivery/fault_mask.h"

#include <string.h>

#include "signal-handler/libatp/next_function.h"
#include "signal-handler/libatp/signals.h"
#include "signal-handler/libatp/state.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))
#define MEMORY_FAULTS (BIT(SIGSEGV) | BIT(SIGBUS))
#define NEVER_BLOCKED (BIT(SIGKILL) | BIT(SIGSTOP))
// Linux never sends this signal. Its bit is flipped, so that the actual mask is none that a program
// would set, and shows by itself whether the pretence still holds after a jump out of the handler.
#define MARK BIT(SIGSTKFLT)

static PER_THREAD struct pretence pretence;

static uint64_t bits_of(const sigset_t *mask) {
    uint64_t bits;
    memcpy(&bits, mask, sizeof bits);
    return bits & ~NEVER_BLOCKED;
}

static bool is_pretended(const sigset_t *mask) {
    return pretence.seeming && bits_of(mask) == pretence.actual;
}

struct pretence fault_mask_set(const sigset_t *mask, bool pretend) {
    struct pretence earlier = pretence;
    uint64_t bits = bits_of(mask);
    if (pretend && bits & MEMORY_FAULTS) {
        pretence = (struct pretence){bits, (bits & ~MEMORY_FAULTS) ^ MARK};
        bits = pretence.actual;
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &bits, NULL, KERNEL_MASK_SIZE);
    return earlier;
}

void fault_mask_resume(struct pretence earlier) {
    pretence = earlier;
}

bool fault_mask_seems_to_block(const ucontext_t *context, int signal) {
    return is_pretended(&context->uc_sigmask) && pretence.seeming & MEMORY_FAULTS & BIT(signal);
}

// A context from the kernel has room for no more than the kernel's bits.
void fault_mask_translate(sigset_t *mask) {
    if (is_pretended(mask))
        memcpy(mask, &pretence.seeming, sizeof pretence.seeming);
}

// Makes the seeming mask the actual one. Returns false if they were the same.
static bool stop_pretending(void) {
    if (!pretence.seeming)
        return false;
    sigset_t mask = signals_blocked();
    if (!is_pretended(&mask))
        return false;
    fault_mask_translate(&mask);
    signals_restore(&mask);
    return true;
}

static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old) {
    if (!stop_pretending())
        return next(how, set, old);
    int result = next(how, set, old);
    sigset_t mask = signals_blocked();
    fault_mask_set(&mask, true);
    return result;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT_FUNCTION(sigprocmask, "sigprocmask"), how, set, old);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT_FUNCTION(pthread_sigmask, "pthread_sigmask"), how, set, old);
}

// System V unblocks a signal with the first of these, and BSD with the result of the second.
static int release(int signal) {
    stop_pretending();
    return NEXT_FUNCTION(release, "sigrelse")(signal);
}

static int block(int mask) {
    stop_pretending();
    return NEXT_FUNCTION(block, "sigblock")(mask);
}

EXPORT_AS(sigrelse, release);
EXPORT_AS(sigblock, block);
