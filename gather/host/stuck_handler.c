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

static enum handler_state inspect(const struct local_rank *local, pid_t tid, bool may_stop) {
    const struct rank_shm *shm = shm_view_raw(local->target.shm);
    AUTO(capture_release) struct capture capture = {.pid = local->target.pid, .tid = tid};
    const struct address_space nothing = {0};
    capture_peek(&capture, &nothing);
    if (capture.state == 'R' && !may_stop)
        return HANDLER_BUSY;
    if (capture.state == 'R')
        capture_stop(&(struct stop_request){&capture, &nothing}, 1, clock_now() + SECOND);
    uint64_t sp = capture.registers.value[REGISTER_SP];
    if (!capture.result || sp < shm->handling.low || sp >= shm->handling.high)
        return HANDLER_LEFT;
    return capture.state == 'S' && waits_for_lock(&capture) ? HANDLER_LOCKED : HANDLER_BUSY;
}

static void announce(struct local_rank *local, bool deadlocked) {
    struct rank_shm *shm = shm_view_raw(local->target.shm);
    uint32_t none = STAGE_NONE;
    if (!atomic_compare_exchange_strong(&shm->stage, &none, STAGE_CLAIMED))
        return;
    shm->fault = shm->handling.fault;
    shm->trace.depth = 0;
    shm->stage = STAGE_UNWOUND;
    local->deadlocked = deadlocked;
}

static void check_member(struct local_rank *local) {
    struct rank_shm *shm = shm_view_raw(local->target.shm);
    pid_t tid = shm->handling.tid;
    if (local->handling_serial != shm->handling.serial) {
        local->handling_serial = shm->handling.serial;
        local->handling_since = clock_now();
        return;
    }
    nanos age = clock_now() - local->handling_since;
    if (tid && shm->stage == STAGE_NONE) {
        enum handler_state state =
            age < LOCKED_TIME ? HANDLER_BUSY : inspect(local, tid, age >= BUSY_TIME);
        if (state == HANDLER_BUSY && age < BUSY_TIME)
            return;
        if (state != HANDLER_LEFT && local->handling_serial == shm->handling.serial)
            announce(local, state == HANDLER_LOCKED);
        atomic_compare_exchange_strong(&shm->handling.tid, &tid, 0);
    }
}

void stuck_handlers_check(struct local_ranks *ranks_here) {
    ARRAY_EACH (local, ranks_here->locals)
        if (!local->gone)
            check_member(local);
}

// The fault's own signal is blocked while its handler runs, so the rank is ordered to raise it.
void stuck_handlers_end(struct local_ranks *ranks_here) {
    ARRAY_EACH (local, ranks_here->locals) {
        const struct target *target = &local->target;
        if (!local->deadlocked || !shm_view_raw(target->shm)->released)
            continue;
        local->deadlocked = false;
        if (!proc_is_running(target->pid, target->start))
            continue;
        if (thread_takes_commands(shm_view_raw(target->shm)->fault.tid))
            sigqueue(target->pid, COMMAND_SIGNAL, (union sigval){.sival_int = COMMAND_DIE});
        else
            kill(target->pid, SIGKILL);
    }
}
