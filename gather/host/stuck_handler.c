#include "gather/host/stuck_handler.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "common/log.h"
#include "gather/inspect/signal_unwind.h"
#include "signal-handler/shm/agent_protocol.h"

// A handler that waits for a lock is taken for deadlocked soon: typically it has called malloc,
// whose lock the faulting code holds. One that waits for anything else may be at work, as Julia's
// is during a collection, so it gets longer and is never killed.
#define LOCKED_TIME SECOND
#define BUSY_TIME (10 * SECOND)
#define STOP_TIME SECOND

enum handler_state { HANDLER_LEFT, HANDLER_BUSY, HANDLER_LOCKED };

static bool waits_for_lock(const struct capture *capture) {
    enum { CONTENDED = 2 };
    return capture->call == SYS_futex && (capture->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT &&
           capture->arguments[2] == CONTENDED && !capture->arguments[3];
}

static enum handler_state inspect(const struct local_rank *rank, struct handled_fault fault,
                                  bool may_stop) {
    AUTO(capture_release) struct capture capture = {.pid = rank->target.pid, .tid = fault.tid};
    const struct address_space nothing = {0};
    capture_peek(&capture, &nothing);
    if (capture.state == 'R' && !may_stop)
        return HANDLER_BUSY;
    if (capture.state == 'R')
        capture_stop(&(struct stop_request){&capture, &nothing}, 1, clock_now() + STOP_TIME);
    uint64_t sp = capture.registers.value[REGISTER_SP];
    if (!capture.result || sp < fault.low || sp >= fault.high)
        return HANDLER_LEFT;
    return capture.state == 'S' && waits_for_lock(&capture) ? HANDLER_LOCKED : HANDLER_BUSY;
}

static void check_rank(struct local_rank *rank) {
    struct shm_view *shm = rank->target.shm;
    struct handled_fault fault = shm_handled_fault(shm);
    if (rank->handling_serial != fault.serial) {
        rank->handling_serial = fault.serial;
        rank->handling_since = clock_now();
        return;
    }
    nanos age = clock_now() - rank->handling_since;
    if (!fault.tid || local_rank_status(rank).failed || age < LOCKED_TIME)
        return;
    enum handler_state state = inspect(rank, fault, age >= BUSY_TIME);
    if (state == HANDLER_BUSY && age < BUSY_TIME)
        return;
    bool is_stuck = state != HANDLER_LEFT && shm_handled_fault(shm).serial == fault.serial;
    if (is_stuck && shm_announce_handled_fault(shm)) {
        log_line("the signal handler of rank %u is stuck", rank->target.rank);
        rank->deadlocked = state == HANDLER_LOCKED;
    }
    shm_forget_handled_fault(shm, fault.tid);
}

void stuck_handlers_check(struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (!rank->gone)
            check_rank(rank);
}

// The fault's own signal is blocked while its handler runs, so the rank is commanded to raise it.
void stuck_handlers_end(struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list) {
        const struct target *target = &rank->target;
        const struct rank_failure *failure = shm_failure(target->shm);
        if (!rank->deadlocked || !rank->dealt_with || !failure)
            continue;
        rank->deadlocked = false;
        if (!proc_is_running(target->pid, target->start))
            continue;
        if (thread_takes_commands(failure->fault.tid))
            sigqueue(target->pid, COMMAND_SIGNAL, (union sigval){.sival_int = COMMAND_DIE});
        else
            kill(target->pid, SIGKILL);
    }
}
