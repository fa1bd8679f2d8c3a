#include "gather/host/stuck_handler.h"

#include "common/proc.h"
#include "gather/inspect/signal_unwind.h"

// A handler that waits for a lock is taken for deadlocked soon: typically it has called malloc,
// whose lock the faulting code holds. One that waits for anything else may be at work, as Julia's
// is during a collection, so it gets longer and is never killed.
#define LOCKED_TIME SECOND
#define BUSY_TIME (10 * SECOND)

enum handler_state { HANDLER_LEFT, HANDLER_BUSY, HANDLER_LOCKED };

static bool waits_for_lock(const struct capture *capture) {
    enum { CONTENDED = 2 };
    return capture->call == SYS_futex && (capture->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
           capture->arguments[2] == CONTENDED && !capture->arguments[3];
}

static enum handler_state inspect(const struct member *member, pid_t tid, bool may_stop) {
    const struct slot *slot = member->target.slot;
    AUTO(capture_release) struct capture capture = {.pid = member->target.pid, .tid = tid};
    const struct address_space nothing = {0};
    capture_peek(&capture, &nothing);
    if (capture.state == 'R' && !may_stop)
        return HANDLER_BUSY;
    if (capture.state == 'R')
        capture_stop(&(struct stop_request){&capture, &nothing}, 1, clock_now() + SECOND);
    uint64_t sp = capture.registers.value[REGISTER_SP];
    if (!capture.result || sp < slot->handling.low || sp >= slot->handling.high)
        return HANDLER_LEFT;
    return capture.state == 'S' && waits_for_lock(&capture) ? HANDLER_LOCKED : HANDLER_BUSY;
}

static void announce(struct member *member, bool deadlocked) {
    struct slot *slot = member->target.slot;
    uint32_t none = STAGE_NONE;
    if (!atomic_compare_exchange_strong(&slot->stage, &none, STAGE_CLAIMED))
        return;
    slot->fault = slot->handling.fault;
    slot->trace.depth = 0;
    slot->stage = STAGE_UNWOUND;
    member->deadlocked = deadlocked;
}

static void check_member(struct member *member) {
    struct slot *slot = member->target.slot;
    pid_t tid = slot->handling.tid;
    if (member->handling_serial != slot->handling.serial) {
        member->handling_serial = slot->handling.serial;
        member->handling_since = clock_now();
        return;
    }
    nanos age = clock_now() - member->handling_since;
    if (tid && slot->stage == STAGE_NONE) {
        enum handler_state state =
            age < LOCKED_TIME ? HANDLER_BUSY : inspect(member, tid, age >= BUSY_TIME);
        if (state == HANDLER_BUSY && age < BUSY_TIME)
            return;
        if (state != HANDLER_LEFT && member->handling_serial == slot->handling.serial)
            announce(member, state == HANDLER_LOCKED);
        atomic_compare_exchange_strong(&slot->handling.tid, &tid, 0);
    }
}

void stuck_handlers_check(struct roster *roster) {
    ARRAY_EACH (member, roster->members)
        if (!member->gone)
            check_member(member);
}

// The fault's own signal is blocked while its handler runs, so the rank is ordered to raise it.
void stuck_handlers_end(struct roster *roster) {
    ARRAY_EACH (member, roster->members) {
        const struct target *target = &member->target;
        if (!member->deadlocked || !target->slot->released)
            continue;
        member->deadlocked = false;
        if (!proc_is_running(target->pid, target->start))
            continue;
        if (thread_hears_orders(target->slot->fault.tid))
            sigqueue(target->pid, ORDER_SIGNAL, (union sigval){.sival_int = ORDER_DIE});
        else
            kill(target->pid, SIGKILL);
    }
}
