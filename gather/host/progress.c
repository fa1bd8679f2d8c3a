#include "gather/host/progress.h"

#include "tree-merge/model/report.h"

// A longer time between two readings means that the agent was suspended along with its job.
#define SUSPENSION (3 * SECOND)
// Only after so long without progress is it worth asking whether the ranks are stopped.
#define MAYBE_STOPPED_AFTER (500 * MILLISECOND)
// MPI may take this long to start, whatever the job's timeout.
#define STARTING_TIME (10 * SECOND)
// A stall is a gap of twice the longest before it, within these bounds.
#define SHORTEST_STALL (1500 * MILLISECOND)
#define CERTAIN_STALL (60 * SECOND)
#define LONGEST_USUAL_GAP (5 * SECOND)

static bool are_all_stopped(const struct local_ranks *ranks) {
    struct proc_stat stat;
    ARRAY_EACH (rank, ranks->list)
        if (!rank->gone && proc_stat(rank->target.pid, &stat) && !strchr("Tt", stat.state))
            return false;
    return true;
}

static nanos last_progress(const struct local_ranks *ranks) {
    nanos last = 0;
    ARRAY_EACH (rank, ranks->list)
        last = MAX(last, rank->progress_at);
    return last;
}

static void note_gap(struct progress_monitor *monitor, nanos gap) {
    for (size_t i = 0; i < COUNT_OF(monitor->longest_gaps); i++) {
        nanos shorter = MIN(gap, monitor->longest_gaps[i]);
        monitor->longest_gaps[i] = MAX(gap, monitor->longest_gaps[i]);
        gap = shorter;
    }
}

// Returns whether it has made progress. Starting MPI does not count: it takes long, and says
// nothing of the job's usual gaps.
static bool read_rank(struct local_rank *rank, bool resumed, nanos now) {
    struct rank_status status = local_rank_status(rank);
    bool moved = status.progress != rank->progress, was_running = rank->progress >= PHASE_RUNNING;
    if (status.failed_polls != rank->failed_polls && !moved)
        rank->polled_at = now;
    if (moved)
        shm_add_checkpoint(rank->target.shm, now);
    if (moved || resumed)
        rank->progress_at = now;
    rank->failed_polls = status.failed_polls;
    rank->progress = status.progress;
    return moved && was_running;
}

void progress_read(struct local_ranks *ranks) {
    struct progress_monitor *monitor = &ranks->progress;
    nanos now = clock_now(), gap = now - last_progress(ranks);
    bool frozen = gap > MAYBE_STOPPED_AFTER && are_all_stopped(ranks);
    bool resumed = (monitor->frozen && !frozen) || now - monitor->read_at > SUSPENSION;
    bool progressed = false;
    ARRAY_EACH (rank, ranks->list)
        progressed |= read_rank(rank, resumed, now);
    if (progressed && !resumed)
        note_gap(monitor, gap);
    monitor->frozen = frozen;
    monitor->read_at = now;
}

nanos progress_rank_idle(const struct local_rank *rank) {
    return local_rank_status(rank).progress == rank->progress ? clock_now() - rank->progress_at : 0;
}

static bool is_visible(struct rank_status status) {
    return status.counted && status.phase != PHASE_ENDED;
}

// Whether the ranks here may be only a part of their job, or parts of two. Without a launcher,
// MPI_Init has yet to show that a process is alone.
static bool is_job_in_doubt(const struct local_ranks *ranks) {
    const struct launch *launch = &ranks->launch;
    return launch->tie == TIE_NONE || (launch->tie != TIE_CERTAIN && ranks->has_refused) ||
           (launch->launcher == LAUNCHER_NONE &&
            local_rank_status(local_ranks_lowest(ranks)).phase == PHASE_STARTING);
}

nanos progress_idle(const struct local_ranks *ranks) {
    if (is_job_in_doubt(ranks))
        return 0;
    nanos idle = NOT_COUNTED;
    ARRAY_EACH (rank, ranks->list) {
        struct rank_status status = local_rank_status(rank);
        bool has_left = rank->gone && !status.terminated_at;
        if (has_left || (!status.counted && status.phase == PHASE_LOADED))
            continue;
        nanos own = progress_rank_idle(rank);
        bool starting =
            status.phase < PHASE_RUNNING && !status.calls_progress && own < STARTING_TIME;
        idle = MIN(idle, is_visible(status) && !status.held_at_start && !starting ? own : 0);
    }
    return idle;
}

bool progress_has_stalled(const struct local_ranks *ranks) {
    nanos idle = progress_idle(ranks);
    nanos unusual = MIN(2 * ranks->progress.longest_gaps[0], CERTAIN_STALL);
    return idle != NOT_COUNTED && idle >= MAX(unusual, SHORTEST_STALL);
}

static bool are_all_visible(const struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (!is_visible(local_rank_status(rank)))
            return false;
    return true;
}

nanos progress_longest_gap(const struct local_ranks *ranks) {
    nanos longest = ranks->progress.longest_gaps[0];
    return are_all_visible(ranks) ? longest + longest / 4 + 2 * PROGRESS_INTERVAL : 0;
}

nanos progress_usual_gap(const struct local_ranks *ranks) {
    if (!are_all_visible(ranks))
        return 0;
    nanos usual = ranks->progress.longest_gaps[COUNT_OF(ranks->progress.longest_gaps) - 1];
    return progress_idle(ranks) < MIN(usual, LONGEST_USUAL_GAP) ? usual : 0;
}
