#include "gather/host/local_ranks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/protocol/unix_socket.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/model/intern.h"

static int order_members(const void *a, const void *b) {
    return ORDER(((const struct local_rank *)a)->target.rank,
                 ((const struct local_rank *)b)->target.rank);
}

static struct local_rank *find_member(const struct local_ranks *ranks_here, uint32_t rank) {
    ARRAY_EACH (local, ranks_here->locals)
        if (local->target.rank == rank)
            return local;
    return NULL;
}

// Behind a wrapper script several processes carry one rank's number. The latest is taken for the
// rank until one has called MPI_Init; after that, the others are its children.
static bool keeps_its_place(const struct local_rank *local, pid_t newcomer) {
    return local->target.pid != newcomer &&
           shm_view_raw(local->target.shm)->phase != PHASE_LOADED &&
           proc_is_running(local->target.pid, local->target.start);
}

void local_ranks_admit(struct local_ranks *ranks_here, pid_t pid, int shm_descriptor) {
    struct shm_view *shm = shm_view_open(shm_descriptor, NULL);
    if (!shm)
        return;
    if (!ranks_here->locals.count) {
        ranks_here->launch = *shm_launch(shm);
        ranks_here->started = clock_wall();
    }
    struct local_rank *local = find_member(ranks_here, shm_launch(shm)->rank);
    if (shm_launch(shm)->rank >= ranks_here->launch.size ||
        (local && keeps_its_place(local, pid))) {
        shm_refuse(shm);
        shm_view_close(&shm);
        return;
    }
    if (local) {
        if (local->target.pid != pid)
            shm_refuse(local->target.shm);
        shm_view_close(&local->target.shm);
        descriptor_release(&local->watch);
    } else {
        local = ARRAY_ADD(ranks_here->locals);
    }
    struct proc_stat stat = {0};
    *local = (struct local_rank){
        .watch = process_watch(pid), .phase_since = clock_now(), .progress_at = clock_now()};
    local->gone = !proc_stat(pid, &stat);
    local->target = (struct target){shm_launch(shm)->rank, pid, stat.start, shm};
    local->command = snapshot_command(pid);
    ARRAY_SORT(ranks_here->locals, order_members);
}

static bool is_being_killed(const struct local_rank *local) {
    char status[4096];
    if (!proc_is_running(local->target.pid, local->target.start) ||
        file_peek(proc_path(local->target.pid, "status").text, status, sizeof status) <= 0)
        return true;
    return proc_status_field(status, "ShdPnd", 16) >> (SIGKILL - 1) & 1;
}

static void note_departure(const struct local_ranks *ranks_here, struct local_rank *local) {
    const struct rank_shm *shm = shm_view_raw(local->target.shm);
    local->gone = true;
    if (shm->exited || shm->stage != STAGE_NONE || rank_shm_was_terminated(shm, WINDING_DOWN) ||
        (shm->phase != PHASE_STARTING && shm->phase != PHASE_RUNNING))
        return;
    local->vanished = clock_wall();
    struct proc_stat corpse;
    if (proc_stat(local->target.pid, &corpse) && corpse.start == local->target.start &&
        WIFSIGNALED(corpse.exit_status))
        local->fatal_signal = WTERMSIG(corpse.exit_status);
    local->vanished_alone = ranks_here->locals.count == 1;
    ARRAY_EACH (other, ranks_here->locals)
        if (!other->gone && !local->vanished_alone)
            local->vanished_alone = !is_being_killed(other);
}

bool local_ranks_refresh(struct local_ranks *ranks_here, int ended) {
    bool changed = false;
    ARRAY_EACH (local, ranks_here->locals) {
        if (!local->gone &&
            (local->watch < 0 ? !proc_is_running(local->target.pid, local->target.start)
                              : local->watch == ended))
            note_departure(ranks_here, local);
        if (local->gone)
            descriptor_release(&local->watch);
        if (local->phase != shm_view_raw(local->target.shm)->phase) {
            local->phase = shm_view_raw(local->target.shm)->phase;
            local->phase_since = clock_now();
            changed = true;
        }
    }
    return changed;
}

size_t local_ranks_alive(const struct local_ranks *ranks_here) {
    size_t alive = 0;
    ARRAY_EACH (local, ranks_here->locals)
        alive += !local->gone;
    return alive;
}

bool local_ranks_has(const struct local_ranks *ranks_here, uint32_t rank) {
    return find_member(ranks_here, rank) != NULL;
}

bool local_ranks_is_whole_job(const struct local_ranks *ranks_here) {
    return ranks_here->locals.count == ranks_here->launch.size;
}

uint32_t local_ranks_job_hosts(const struct local_ranks *ranks_here) {
    if (ranks_here->launch.host_count)
        return ranks_here->launch.host_count;
    return ranks_here->launch.size / MAX(ranks_here->locals.count, 1);
}

bool local_ranks_offers_pmix(const struct local_ranks *ranks_here) {
    return ranks_here->launch.launcher != LAUNCHER_HYDRA && getenv("PMIX_NAMESPACE") &&
           !local_ranks_is_whole_job(ranks_here);
}

bool local_ranks_can_use_pmix(const struct local_ranks *ranks_here) {
    enum phase phase = shm_view_raw(ranks_here->locals.items[0].target.shm)->phase;
    return local_ranks_offers_pmix(ranks_here) && !ranks_here->locals.items[0].gone &&
           (phase == PHASE_RUNNING || phase == PHASE_ENDING);
}

bool local_ranks_prefers_pmix(const struct local_ranks *ranks_here) {
    enum { MANY_HOSTS = 256 };
    enum pmix_use use = launcher_traits(ranks_here->launch.launcher)->pmix;
    return local_ranks_can_use_pmix(ranks_here) &&
           (use == USE_PMIX_ALWAYS ||
            (use == USE_PMIX_IN_LARGE_JOBS && local_ranks_job_hosts(ranks_here) > MANY_HOSTS));
}

static bool is_failing(const struct local_rank *local) {
    const struct rank_shm *shm = shm_view_raw(local->target.shm);
    return shm->stage >= STAGE_ANNOUNCED && !shm->released && !local->dealt_with;
}

struct local_rank *local_ranks_failing(const struct local_ranks *ranks_here) {
    ARRAY_EACH (local, ranks_here->locals)
        if (is_failing(local))
            return local;
    return NULL;
}

void local_ranks_release_failing(struct local_ranks *ranks_here, uint32_t only) {
    ARRAY_EACH (local, ranks_here->locals)
        if (is_failing(local) && (only == ALL_RANKS || only == local->target.rank)) {
            local->dealt_with = true;
            futex_post(&shm_view_raw(local->target.shm)->released, 1);
        }
}

static void hold_binaries(pid_t pid) {
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, pid);
    ARRAY_EACH (mapping, space.mappings)
        if (mapping->executable && mapping->inode && !text_among(mapping->path, "/usr/* /lib*") &&
            frame_module_kind(intern(mapping->path)) == KIND_USER)
            address_space_binary(&space, mapping);
}

bool local_ranks_hold_binaries(const struct local_ranks *ranks_here) {
    if (clock_now() < ranks_here->locals.items[0].phase_since + 100 * MILLISECOND)
        return false;
    ARRAY_EACH (local, ranks_here->locals)
        if (local == ranks_here->locals.items || local->command != local[-1].command)
            hold_binaries(local->target.pid);
    return true;
}

void local_ranks_signal(const struct local_ranks *ranks_here, int signal) {
    ARRAY_EACH (local, ranks_here->locals)
        if (proc_is_running(local->target.pid, local->target.start))
            kill(local->target.pid, signal);
}

static int borrow_stderr(pid_t pid) {
    AUTO_CLOSE int watch = process_watch(pid);
    int copy = (int)syscall(SYS_pidfd_getfd, watch, STDERR_FILENO, 0);
    if (copy < 0) // before Linux 5.6, or without the right to trace
        copy = open(proc_path(pid, "fd/2").text,
                    O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return copy;
}

// The process that atp-run became, if it runs on this host and still carries the same mark.
static pid_t local_launcher(void) {
    const char *mark = getenv(LAUNCH_VARIABLE);
    struct launch_origin origin = launch_origin(mark);
    if (!origin.pid || strcmp(origin.host, proc_host_name()) != 0)
        return 0;
    AUTO_FREE char **environment = proc_strings(origin.pid, "environ");
    return text_order(environment_get(environment, LAUNCH_VARIABLE), mark) == 0 ? origin.pid : 0;
}

int local_ranks_borrow_stderr(const struct local_ranks *ranks_here, bool ending) {
    pid_t launcher = local_launcher();
    int copy = ending && launcher ? borrow_stderr(launcher) : -1;
    ARRAY_EACH (local, ranks_here->locals)
        if (copy < 0 && proc_is_running(local->target.pid, local->target.start))
            copy = borrow_stderr(local->target.pid);
    return copy < 0 && launcher ? borrow_stderr(launcher) : copy;
}
