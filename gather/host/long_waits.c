#include "gather/host/long_waits.h"

#include <sys/syscall.h>

#include "gather/host/progress.h"

#define READING_INTERVAL SECOND

static bool sleeps_on_an_owner(pid_t pid) {
    static const long calls[] = {SYS_futex, SYS_flock, SYS_fcntl, SYS_wait4, SYS_waitid};
    AUTO(capture_release) struct capture capture = {.pid = pid, .tid = pid};
    capture_peek(&capture, &(struct address_space){0});
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (capture.call == calls[i])
            return true;
    return false;
}

static bool is_waiting(const struct local_rank *rank) {
    struct rank_status status = local_rank_status(rank);
    return !rank->gone && status.phase >= PHASE_RUNNING &&
           progress_rank_idle(rank) >= READING_INTERVAL &&
           (status.in_call || sleeps_on_an_owner(rank->target.pid));
}

void long_waits_read(struct local_ranks *ranks) {
    nanos now = clock_now();
    if (now < ranks->waits_read_at + READING_INTERVAL)
        return;
    ranks->waits_read_at = now;
    ARRAY_EACH (rank, ranks->list)
        if (!is_waiting(rank))
            rank->waiting_since = 0;
        else if (!rank->waiting_since)
            rank->waiting_since = now - READING_INTERVAL;
}

nanos long_wait_of(const struct local_rank *rank) {
    if (!rank->waiting_since || rank->gone)
        return 0;
    nanos wait = clock_now() - MAX(rank->waiting_since, rank->polled_at);
    wait = MIN(wait, progress_rank_idle(rank));
    return wait >= READING_INTERVAL ? wait : 0;
}

nanos long_waits_shortest(const struct local_ranks *ranks, nanos at_least) {
    nanos shortest = 0;
    ARRAY_EACH (rank, ranks->list) {
        nanos wait = long_wait_of(rank);
        if (wait >= at_least && (!shortest || wait < shortest))
            shortest = wait;
    }
    return shortest;
}
