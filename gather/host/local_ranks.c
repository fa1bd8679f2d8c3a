#include "gather/host/local_ranks.h"

#include <signal.h>

#include "common/files.h"
#include "common/log.h"
#include "common/subprocess.h"
#include "gather/host/job_stderr.h"
#include "gather/host/memory_monitor.h"
#include "gather/launcher/launcher_end.h"
#include "gather/protocol/unix_socket.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/model/intern.h"

// A job that has run for less may well be over before its binaries would be needed.
#define WORTH_HOLDING_AFTER (100 * MILLISECOND)
#define DYING_TIME SECOND

static int order_by_rank(const void *a, const void *b) {
    return ORDER(((const struct local_rank *)a)->target.rank,
                 ((const struct local_rank *)b)->target.rank);
}

static struct local_rank *find_rank(const struct local_ranks *ranks, uint32_t number) {
    ARRAY_EACH (rank, ranks->list)
        if (rank->target.rank == number)
            return rank;
    return NULL;
}

// Behind a wrapper script several processes carry one rank's number. The latest is taken for the
// rank until one has called MPI_Init; after that, the others are its children. A worker gives way
// only to another, which has made sure that it is the program.
static bool keeps_its_place(const struct local_rank *rank, pid_t newcomer, struct shm_view *shm) {
    struct rank_status status = local_rank_status(rank);
    bool outranks =
        status.phase != PHASE_LOADED || (status.is_worker && !shm_status(shm).is_worker);
    return rank->target.pid != newcomer && outranks && target_is_running(&rank->target);
}

static void give_up_place(struct local_rank *rank, pid_t newcomer) {
    if (rank->target.pid != newcomer)
        shm_refuse(rank->target.shm);
    shm_view_close(&rank->target.shm);
    descriptor_release(&rank->pidfd);
}

// The agent may not have noticed yet that they are gone.
static bool are_of_earlier_attempt(const struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (target_is_running(&rank->target))
            return false;
    return ranks->list.count && launcher_traits(ranks->launch.launcher)->restarts_ranks;
}

static void forget_attempt(struct local_ranks *ranks) {
    log_line("the launcher has started the job again");
    ARRAY_EACH (rank, ranks->list)
        give_up_place(rank, rank->target.pid);
    free(ranks->list.items);
    *ranks = (struct local_ranks){.is_restarted = true};
}

bool local_ranks_admit(struct local_ranks *ranks, pid_t pid, int shm_descriptor,
                       struct error *error) {
    struct shm_view *shm = shm_view_open(shm_descriptor, error);
    if (!shm)
        return false;
    if (are_of_earlier_attempt(ranks))
        forget_attempt(ranks);
    if (!ranks->list.count) {
        ranks->launch = *shm_launch(shm);
        ranks->starter = ancestry_find_starter(pid);
        ranks->started = clock_wall();
        log_set_job(ranks->launch.id);
    }
    uint32_t number = shm_launch(shm)->rank;
    struct local_rank *rank = find_rank(ranks, number);
    if (number >= ranks->launch.size || (rank && keeps_its_place(rank, pid, shm))) {
        log_line("pid %d is not taken for rank %u, which another process is", pid, number);
        ranks->has_refused = true;
        shm_refuse(shm);
        shm_view_close(&shm);
        return true;
    }
    if (rank)
        give_up_place(rank, pid);
    else
        rank = ARRAY_ADD(ranks->list);
    struct proc_stat stat = {0};
    *rank = (struct local_rank){
        .pidfd = process_watch(pid), .phase_since = clock_now(), .progress_at = clock_now()};
    rank->gone = !proc_stat(pid, &stat);
    rank->target = (struct target){number, pid, stat.start, shm};
    rank->command = snapshot_command(pid);
    memory_monitor_admit(rank);
    log_line("pid %d joins as rank %u of %u", pid, number, ranks->launch.size);
    ARRAY_SORT(ranks->list, order_by_rank);
    if (local_ranks_lowest(ranks)->target.rank == number)
        ranks->run = snapshot_run(&local_ranks_lowest(ranks)->target);
    return true;
}

static bool is_being_killed(const struct local_rank *rank) {
    char status[4096];
    if (!target_is_running(&rank->target) ||
        file_peek(proc_path(rank->target.pid, "status").text, status, sizeof status) <= 0)
        return true;
    return proc_status_field(status, "ShdPnd", 16) >> (SIGKILL - 1) & 1;
}

static bool has_left_without_a_word(struct rank_status status) {
    bool was_terminated = status.terminated_at && clock_now() < status.terminated_at + WINDING_DOWN;
    bool is_needed =
        status.phase == PHASE_STARTING || status.phase == PHASE_RUNNING || status.is_worker;
    return is_needed && !status.exited && !status.failed && !was_terminated;
}

static void note_departure(const struct local_ranks *ranks, struct local_rank *rank) {
    bool vanished = has_left_without_a_word(local_rank_status(rank));
    log_line("rank %u has %s", rank->target.rank, vanished ? "vanished" : "ended");
    rank->gone = true;
    if (!vanished)
        return;
    rank->vanished = clock_wall();
    rank->out_of_memory = memory_monitor_saw_oom_kill(rank);
    rank->has_status =
        proc_exit_status(rank->target.pid, rank->target.start, rank->pidfd, &rank->status);
    rank->vanished_alone = ranks->list.count == 1;
    ARRAY_EACH (other, ranks->list)
        if (!other->gone && !rank->vanished_alone)
            rank->vanished_alone = !is_being_killed(other);
}

bool local_ranks_refresh(struct local_ranks *ranks, int ended) {
    bool changed = false;
    ARRAY_EACH (rank, ranks->list) {
        rank->gone |= local_rank_status(rank).abandoned;
        if (!rank->gone &&
            (rank->pidfd < 0 ? !target_is_running(&rank->target) : rank->pidfd == ended))
            note_departure(ranks, rank);
        if (rank->gone)
            descriptor_release(&rank->pidfd);
        enum phase phase = local_rank_status(rank).phase;
        if (rank->phase != phase) {
            rank->phase = phase;
            rank->phase_since = clock_now();
            changed = true;
        }
    }
    return changed;
}

size_t local_ranks_alive(const struct local_ranks *ranks) {
    size_t alive = 0;
    ARRAY_EACH (rank, ranks->list)
        alive += !rank->gone;
    return alive;
}

bool local_ranks_has(const struct local_ranks *ranks, uint32_t rank) {
    return find_rank(ranks, rank) != NULL;
}

bool local_ranks_is_whole_job(const struct local_ranks *ranks) {
    return ranks->list.count == ranks->launch.size;
}

uint32_t local_ranks_job_hosts(const struct local_ranks *ranks) {
    if (ranks->launch.host_count)
        return ranks->launch.host_count;
    return ranks->launch.size / MAX(ranks->list.count, 1);
}

bool local_ranks_may_return(const struct local_ranks *ranks) {
    return launcher_traits(ranks->launch.launcher)->restarts_ranks && !local_ranks_alive(ranks) &&
           !local_ranks_is_whole_job(ranks) &&
           proc_is_running(ranks->starter.pid, ranks->starter.start);
}

static bool is_failing(const struct local_rank *rank) {
    return !rank->dealt_with && local_rank_status(rank).awaits_release;
}

const struct local_rank *local_ranks_failing(const struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (is_failing(rank))
            return rank;
    return NULL;
}

void local_ranks_release_failing(struct local_ranks *ranks, uint32_t only) {
    ARRAY_EACH (rank, ranks->list)
        if (is_failing(rank) && (only == ALL_RANKS || only == rank->target.rank)) {
            log_line("rank %u may die now", rank->target.rank);
            rank->dealt_with = true;
            shm_release(rank->target.shm);
        }
}

// Ranks that all go at once were cancelled, unless for lack of memory, or under a launcher that
// kills them within moments of a failure.
bool local_rank_is_lost(const struct local_ranks *ranks, const struct local_rank *rank) {
    return rank->vanished &&
           (rank->vanished_alone || launcher_traits(ranks->launch.launcher)->kills_at_once ||
            rank->out_of_memory);
}

bool local_ranks_has_lost(const struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (!rank->dealt_with && local_rank_is_lost(ranks, rank))
            return true;
    return false;
}

static void hold_binaries(pid_t pid) {
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, pid);
    ARRAY_EACH (mapping, space.mappings)
        if (mapping->executable && mapping->inode && !text_among(mapping->path, "/usr/* /lib*") &&
            frame_module_kind(intern(mapping->path)) == KIND_USER)
            address_space_binary(&space, mapping);
}

bool local_ranks_hold_binaries(const struct local_ranks *ranks) {
    if (clock_now() < local_ranks_lowest(ranks)->phase_since + WORTH_HOLDING_AFTER)
        return false;
    ARRAY_EACH (rank, ranks->list)
        if (rank == ranks->list.items || rank->command != rank[-1].command)
            hold_binaries(rank->target.pid);
    return true;
}

// In a process of its own, since the agent ends with its ranks.
static void see_launcher_out(const struct local_ranks *ranks, pid_t rank) {
    struct known_process launcher = launcher_of_rank(&ranks->launch, rank);
    if (!launcher.pid || fork() != 0)
        return;
    descriptors_close_others(-1, -1);
    if (!process_await_end(launcher, clock_now() + LAUNCHER_PATIENCE)) {
        log_line(LAUNCHER_HANGS);
        if (local_ranks_has(ranks, 0)) // the daemons of all other hosts may hang along with it
            job_stderr_say_for_launcher(launcher.pid, LAUNCHER_HANGS);
        process_signal(launcher, SIGKILL);
    }
    _exit(EXIT_SUCCESS);
}

static struct known_process process_of(const struct local_rank *rank) {
    return (struct known_process){rank->target.pid, rank->target.start};
}

static void kill_rank(const struct local_rank *rank) {
    if (!local_rank_status(rank).abandoned)
        process_signal(process_of(rank), SIGKILL);
}

static bool may_be_in_fence(const struct local_rank *rank) {
    return rank->phase == PHASE_STARTING || rank->phase == PHASE_ENDING;
}

// Ranks that wait in a fence of PMIx die first. If the last one that they wait for died before
// them, the server would complete and free the fence once for each (lost_connection in PMIx 4.2),
// and mpirun would crash or hang.
void local_ranks_kill(const struct local_ranks *ranks) {
    ARRAY_EACH (rank, ranks->list)
        if (target_is_running(&rank->target)) {
            see_launcher_out(ranks, rank->target.pid);
            break;
        }
    log_line("killing this host's ranks");
    ARRAY_EACH (rank, ranks->list)
        if (may_be_in_fence(rank))
            kill_rank(rank);
    nanos deadline = clock_now() + DYING_TIME;
    ARRAY_EACH (rank, ranks->list)
        if (may_be_in_fence(rank))
            process_await_end(process_of(rank), deadline);
    ARRAY_EACH (rank, ranks->list)
        kill_rank(rank);
}
