#include "gather/host/stuck_handler.h"

#include "common/log.h"
#include "gather/host/self_deadlock.h"
#include "gather/inspect/signal_unwind.h"
#include "signal-handler/shm/agent_protocol.h"

// A handler is first looked at after the shortest of these, and then whenever its age has doubled.
#define SHORTEST_INTERVAL SECOND
#define LONGEST_INTERVAL (60 * SECOND)

static bool is_due(const struct local_rank *rank, const struct handled_fault *handled) {
    nanos last = MAX(rank->handlers_checked_at, handled->since);
    nanos interval = MIN(MAX(last - handled->since, SHORTEST_INTERVAL), LONGEST_INTERVAL);
    return clock_now() >= last + interval;
}

static bool has_due_handler(const struct local_rank *rank) {
    struct handled_fault handled;
    for (size_t slot = 0; shm_next_handled_fault(rank->target.shm, &slot, &handled);)
        if (is_due(rank, &handled))
            return true;
    return false;
}

static void check_rank(struct local_rank *rank) {
    struct shm_view *shm = rank->target.shm;
    if (!has_due_handler(rank) || local_rank_status(rank).failed)
        return;
    struct handled_fault handled;
    for (size_t slot = 0; !rank->deadlocked && shm_next_handled_fault(shm, &slot, &handled);)
        rank->deadlocked = clock_now() >= handled.since + SHORTEST_INTERVAL &&
                           handler_waits_for_itself(&rank->target, &handled) &&
                           shm_announce_handled_fault(shm, &handled);
    if (rank->deadlocked)
        log_line("the signal handler of rank %u waits for itself", rank->target.rank);
    rank->handlers_checked_at = clock_now();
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
        if (!target_is_running(target))
            continue;
        if (thread_takes_commands(failure->fault.tid))
            sigqueue(target->pid, COMMAND_SIGNAL, (union sigval){.sival_int = COMMAND_DIE});
        else
            kill(target->pid, SIGKILL);
    }
}
