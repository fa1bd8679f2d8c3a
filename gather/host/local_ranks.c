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

static struct slot *map_slot(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || status.st_size != sizeof(struct slot))
        return NULL;
    struct slot *slot = mmap(NULL, sizeof *slot, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return slot == MAP_FAILED ? NULL : slot;
}

static int order_members(const void *a, const void *b) {
    return ORDER(((const struct member *)a)->target.rank, ((const struct member *)b)->target.rank);
}

static struct member *find_member(const struct roster *roster, uint32_t rank) {
    ARRAY_EACH (member, roster->members)
        if (member->target.rank == rank)
            return member;
    return NULL;
}

// Behind a wrapper script several processes carry one rank's number. The latest is taken for the
// rank until one has called MPI_Init; after that, the others are its children.
static bool keeps_its_place(const struct member *member, pid_t newcomer) {
    return member->target.pid != newcomer && member->target.slot->phase != PHASE_BEFORE_MPI &&
           proc_is_running(member->target.pid, member->target.start);
}

// The process hands its slot in again when it calls MPI_Init or fails.
static void refuse(struct slot *slot) {
    slot->refused = true;
    futex_post(&slot->released, 1);
}

void roster_admit(struct roster *roster, pid_t pid, int slot_descriptor) {
    struct slot *slot = map_slot(slot_descriptor);
    if (!slot)
        return;
    if (!roster->members.count) {
        roster->launch = slot->launch;
        roster->started = clock_wall();
    }
    struct member *member = find_member(roster, slot->launch.rank);
    if (slot->launch.rank >= roster->launch.size || (member && keeps_its_place(member, pid))) {
        refuse(slot);
        munmap(slot, sizeof *slot);
        return;
    }
    if (member) {
        if (member->target.pid != pid)
            refuse(member->target.slot);
        munmap(member->target.slot, sizeof *slot);
        descriptor_release(&member->watch);
    } else {
        member = ARRAY_ADD(roster->members);
    }
    struct proc_stat stat = {0};
    *member = (struct member){.watch = channel_watch_process(pid),
                              .phase_since = clock_now(),
                              .progress_at = clock_now()};
    member->gone = !proc_stat(pid, &stat);
    member->target = (struct target){slot->launch.rank, pid, stat.start, slot};
    member->command = snapshot_command(pid);
    ARRAY_SORT(roster->members, order_members);
}

static bool is_being_killed(const struct member *member) {
    char status[4096];
    if (!proc_is_running(member->target.pid, member->target.start) ||
        file_peek(proc_path(member->target.pid, "status").text, status, sizeof status) <= 0)
        return true;
    return proc_status_field(status, "ShdPnd", 16) >> (SIGKILL - 1) & 1;
}

static void note_departure(const struct roster *roster, struct member *member) {
    const struct slot *slot = member->target.slot;
    member->gone = true;
    if (slot->exited || slot->stage != STAGE_NONE || slot_was_terminated(slot, WINDING_DOWN) ||
        (slot->phase != PHASE_IN_INIT && slot->phase != PHASE_RUNNING))
        return;
    member->vanished = clock_wall();
    struct proc_stat corpse;
    if (proc_stat(member->target.pid, &corpse) && corpse.start == member->target.start &&
        WIFSIGNALED(corpse.exit_status))
        member->fatal_signal = WTERMSIG(corpse.exit_status);
    member->vanished_alone = roster->members.count == 1;
    ARRAY_EACH (other, roster->members)
        if (!other->gone && !member->vanished_alone)
            member->vanished_alone = !is_being_killed(other);
}

bool roster_refresh(struct roster *roster, int ended) {
    bool changed = false;
    ARRAY_EACH (member, roster->members) {
        if (!member->gone &&
            (member->watch < 0 ? !proc_is_running(member->target.pid, member->target.start)
                               : member->watch == ended))
            note_departure(roster, member);
        if (member->gone)
            descriptor_release(&member->watch);
        if (member->phase != member->target.slot->phase) {
            member->phase = member->target.slot->phase;
            member->phase_since = clock_now();
            changed = true;
        }
    }
    return changed;
}

size_t roster_alive(const struct roster *roster) {
    size_t alive = 0;
    ARRAY_EACH (member, roster->members)
        alive += !member->gone;
    return alive;
}

bool roster_has(const struct roster *roster, uint32_t rank) {
    return find_member(roster, rank) != NULL;
}

bool roster_is_whole_job(const struct roster *roster) {
    return roster->members.count == roster->launch.size;
}

uint32_t roster_job_hosts(const struct roster *roster) {
    if (roster->launch.host_count)
        return roster->launch.host_count;
    return roster->launch.size / MAX(roster->members.count, 1);
}

bool roster_offers_pmix(const struct roster *roster) {
    return roster->launch.launcher != LAUNCHER_HYDRA && getenv("PMIX_NAMESPACE") &&
           !roster_is_whole_job(roster);
}

bool roster_can_use_pmix(const struct roster *roster) {
    enum phase phase = roster->members.items[0].target.slot->phase;
    return roster_offers_pmix(roster) && !roster->members.items[0].gone &&
           (phase == PHASE_RUNNING || phase == PHASE_IN_FINALIZE);
}

bool roster_prefers_pmix(const struct roster *roster) {
    enum { MANY_HOSTS = 256 };
    bool is_version_4 = getenv("OMPI_MCA_orte_hnp_uri");
    return roster_can_use_pmix(roster) && roster->launch.launcher == LAUNCHER_OPEN_MPI &&
           (is_version_4 || roster_job_hosts(roster) > MANY_HOSTS);
}

static bool is_failing(const struct member *member) {
    const struct slot *slot = member->target.slot;
    return slot->stage >= STAGE_ANNOUNCED && !slot->released && !member->dealt_with;
}

struct member *roster_failing(const struct roster *roster) {
    ARRAY_EACH (member, roster->members)
        if (is_failing(member))
            return member;
    return NULL;
}

void roster_release_failing(struct roster *roster, uint32_t only) {
    ARRAY_EACH (member, roster->members)
        if (is_failing(member) && (only == ALL_RANKS || only == member->target.rank)) {
            member->dealt_with = true;
            futex_post(&member->target.slot->released, 1);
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

bool roster_hold_binaries(const struct roster *roster) {
    if (clock_now() < roster->members.items[0].phase_since + 100 * MILLISECOND)
        return false;
    ARRAY_EACH (member, roster->members)
        if (member == roster->members.items || member->command != member[-1].command)
            hold_binaries(member->target.pid);
    return true;
}

void roster_signal(const struct roster *roster, int signal) {
    ARRAY_EACH (member, roster->members)
        if (proc_is_running(member->target.pid, member->target.start))
            kill(member->target.pid, signal);
}

static int borrow_stderr(pid_t pid) {
    AUTO_CLOSE int watch = channel_watch_process(pid);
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

int roster_borrow_stderr(const struct roster *roster, bool ending) {
    pid_t launcher = local_launcher();
    int copy = ending && launcher ? borrow_stderr(launcher) : -1;
    ARRAY_EACH (member, roster->members)
        if (copy < 0 && proc_is_running(member->target.pid, member->target.start))
            copy = borrow_stderr(member->target.pid);
    return copy < 0 && launcher ? borrow_stderr(launcher) : copy;
}
