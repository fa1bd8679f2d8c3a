#include "gather/roster.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/proc.h"
#include "gather/channel.h"
#include "gather/snapshot.h"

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

void roster_admit(struct roster *roster, pid_t pid, int slot_descriptor) {
    struct slot *slot = map_slot(slot_descriptor);
    if (!slot)
        return;
    if (!roster->members.count)
        roster->launch = slot->launch;
    struct member *member = find_member(roster, slot->launch.rank);
    if (slot->launch.rank >= roster->launch.size || (member && keeps_its_place(member, pid))) {
        futex_post(&slot->released, 1);
        munmap(slot, sizeof *slot);
        return;
    }
    if (member) {
        if (member->target.pid != pid)
            futex_post(&member->target.slot->released, 1);
        munmap(member->target.slot, sizeof *slot);
        descriptor_release(&member->watch);
    } else {
        member = ARRAY_ADD(roster->members);
    }
    struct proc_stat stat = {0};
    *member = (struct member){.watch = channel_watch_process(pid), .phase_since = clock_now()};
    member->gone = !proc_stat(pid, &stat);
    member->target = (struct target){slot->launch.rank, pid, stat.start, slot};
    member->command = snapshot_command(pid);
    ARRAY_SORT(roster->members, order_members);
}

void roster_refresh(struct roster *roster, int ended) {
    ARRAY_EACH (member, roster->members) {
        if (!member->gone &&
            (member->watch < 0 ? !proc_is_running(member->target.pid, member->target.start)
                               : member->watch == ended))
            member->gone = true;
        if (member->gone)
            descriptor_release(&member->watch);
        if (member->phase != member->target.slot->phase) {
            member->phase = member->target.slot->phase;
            member->phase_since = clock_now();
        }
    }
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

void roster_release_failing(struct roster *roster) {
    for (struct member *member; (member = roster_failing(roster));) {
        member->dealt_with = true;
        futex_post(&member->target.slot->released, 1);
    }
}

int roster_borrow_stderr(const struct roster *roster) {
    ARRAY_EACH (member, roster->members) {
        if (!proc_is_running(member->target.pid, member->target.start))
            continue;
        AUTO_CLOSE int watch = channel_watch_process(member->target.pid);
        int copy = (int)syscall(SYS_pidfd_getfd, watch, STDERR_FILENO, 0);
        if (copy < 0) // before Linux 5.6, or without the right to trace
            copy = open(proc_path(member->target.pid, "fd/2").text,
                        O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
        if (copy >= 0)
            return copy;
    }
    return -1;
}
