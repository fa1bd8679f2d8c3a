#include "gather/host/lifeline.h"

#include "common/log.h"
#include "gather/protocol/host_file.h"
#include "tree-merge/model/intern.h"

// A host that goes this soon after another was killed along with it, or has finished with it.
#define SAME_FATE_TIME (200 * MILLISECOND)
// Each host checks that its file is still there: this often, or so that all make so many checks.
#define CHECK_INTERVAL (2 * SECOND)
enum { CHECKS_PER_SECOND = 10 };

static struct short_string own_name(const char *kind, const struct notifier *notifier) {
    return host_file_name(kind, notifier->ranks->launch.host_index);
}

static uint32_t next_index(const struct notifier *notifier) {
    const struct launch *launch = &notifier->ranks->launch;
    return (launch->host_index + 1) % launch->host_count;
}

static bool may_open(const struct notifier *notifier) {
    const struct local_ranks *ranks = notifier->ranks;
    struct rank_status status = local_rank_status(local_ranks_lowest(ranks));
    return launcher_traits(ranks->launch.launcher)->kills_agents && ranks->launch.host_count &&
           (status.counted || status.phase != PHASE_LOADED) &&
           (notifier->listed || notifier->sharing == SHARING_YES);
}

static size_t ranks_before(const struct local_ranks *ranks, enum phase phase) {
    size_t count = 0;
    ARRAY_EACH (rank, ranks->list)
        count += rank->phase < phase;
    return count;
}

static void hold_own_file(struct lifeline *lifeline, const struct notifier *notifier) {
    AUTO(host_file_release)
    struct host_file file = {.memory_limit = cgroup_memory_limit(&lifeline->cgroup)};
    AUTO(buffer_release) struct buffer text = {0};
    ARRAY_EACH (rank, notifier->ranks->list)
        rankset_add(&file.ranks, rank->target.rank);
    host_file_encode(&file, &text);
    int earlier = lifeline->own;
    lifeline->own = job_dir_put_locked(&notifier->dir, own_name(HOST_FILE, notifier).text, &text);
    descriptor_release(&earlier);
    bool cannot_lock = lifeline->own < 0 && job_dir_exists(&notifier->dir);
    if (cannot_lock)
        log_line("cannot lock a file in %s, so this host's loss may go unseen", notifier->dir.path);
    lifeline->described = lifeline->own >= 0 || cannot_lock ? notifier->ranks->list.count : 0;
}

// It is closed first, or NFS would keep it under another name.
static void drop_own_file(struct lifeline *lifeline, const struct notifier *notifier) {
    if (lifeline->own < 0 || job_dir_is_stalled())
        return;
    descriptor_release(&lifeline->own);
    job_dir_delete(&notifier->dir, own_name(HOST_FILE, notifier).text);
}

// A host whose ranks have all come to MPI_Finalize may go at any time.
static void tend_own_file(struct lifeline *lifeline, struct bell *bell,
                          const struct notifier *notifier, bool poll) {
    if (!ranks_before(notifier->ranks, PHASE_ENDING)) {
        drop_own_file(lifeline, notifier);
        return;
    }
    if (poll && lifeline->own >= 0 && clock_now() >= lifeline->next_check) {
        nanos turn = notifier->ranks->launch.host_count * (SECOND / CHECKS_PER_SECOND);
        bool is_first_check = !lifeline->next_check;
        lifeline->next_check = wake_next_poll(notifier->ranks->launch.host_index,
                                              MAX(CHECK_INTERVAL, turn), clock_now());
        if (!is_first_check &&
            !job_dir_get(&notifier->dir, own_name(HOST_FILE, notifier).text, NULL) &&
            !job_dir_is_stalled()) {
            lifeline->described = 0;
            bell_let_go(bell);
        }
    }
    if (poll && lifeline->described != notifier->ranks->list.count && !job_dir_is_stalled())
        hold_own_file(lifeline, notifier);
}

// The agent may have a few milliseconds left.
static void leave_last_words(struct lifeline *lifeline, const struct notifier *notifier) {
    if (cgroup_take_oom(&lifeline->cgroup, &lifeline->oom)) {
        job_dir_touch(&notifier->dir, own_name(OOM_MARK, notifier).text);
        log_line("the ranks' cgroup is out of memory");
    }
    if (lifeline->is_marked_lost || notifier->job_is_ending || local_ranks_alive(notifier->ranks) ||
        !local_ranks_has_lost(notifier->ranks))
        return;
    job_dir_touch(&notifier->dir, own_name(LOST_MARK, notifier).text);
    lifeline->is_marked_lost = true;
}

static bool are_ranks_in_mpi(const struct notifier *notifier) {
    const struct local_ranks *ranks = notifier->ranks;
    return !notifier->job_is_ending && local_ranks_alive(ranks) == ranks->list.count &&
           !ranks_before(ranks, PHASE_STARTING) &&
           ranks_before(ranks, PHASE_ENDED) == ranks->list.count;
}

// Some file systems keep each host's locks to itself. So only a lock that was seen held counts.
static void look_at_next_host(struct lifeline *lifeline, const struct notifier *notifier) {
    uint32_t next = next_index(notifier);
    bool was_held = lifeline->next_host == NEXT_RELEASED;
    enum lock_state lock =
        job_dir_find_lock(&notifier->dir, host_file_name(HOST_FILE, next).text, NULL);
    lifeline->next_host = lock == LOCK_FREE ? NEXT_IGNORED : NEXT_UNSEEN;
    if (lock == LOCK_HELD && lifeline->heard_next_host) {
        log_line("watching host %u of the step", next);
        lifeline->next_host = NEXT_WATCHED;
    } else if (lock == LOCK_FREE && was_held && are_ranks_in_mpi(notifier)) {
        job_dir_touch(&notifier->dir, host_file_name(LOST_MARK, next).text);
        log_line("the agent of host %u of the step has been killed", next);
        lifeline->next_host = NEXT_LOST;
    }
}

static void tend_next_host(struct lifeline *lifeline, const struct bell *bell,
                           const struct notifier *notifier, bool poll) {
    bool hears = bell_hears_next_host(bell);
    bool may_look = hears && (poll || !lifeline->heard_next_host);
    lifeline->heard_next_host = hears;
    if (lifeline->next_host == NEXT_WATCHED && !hears) {
        lifeline->next_host = NEXT_RELEASED;
        lifeline->released_at = clock_now();
    }
    if ((may_look && lifeline->next_host == NEXT_UNSEEN) ||
        clock_now() >= lifeline_deadline(lifeline))
        look_at_next_host(lifeline, notifier);
}

void lifeline_tend(struct lifeline *lifeline, struct bell *bell, const struct notifier *notifier,
                   bool poll) {
    if (!lifeline->is_open && may_open(notifier)) {
        const struct cgroup *cgroup = &local_ranks_lowest(notifier->ranks)->cgroup;
        *lifeline = (struct lifeline){
            .is_open = true, .own = -1, .cgroup = *cgroup, .oom = cgroup_watch_oom(cgroup)};
        poll = true;
    }
    if (!lifeline->is_open)
        return;
    leave_last_words(lifeline, notifier);
    tend_own_file(lifeline, bell, notifier, poll);
    if (notifier->ranks->launch.host_count > 1)
        tend_next_host(lifeline, bell, notifier, poll);
}

struct pollfd lifeline_descriptor(const struct lifeline *lifeline) {
    return lifeline->is_open ? lifeline->oom.event : (struct pollfd){.fd = -1};
}

nanos lifeline_deadline(const struct lifeline *lifeline) {
    return lifeline->next_host == NEXT_RELEASED ? lifeline->released_at + SAME_FATE_TIME
                                                : INT64_MAX;
}

bool lifeline_has_lost_host(const struct lifeline *lifeline) {
    return lifeline->next_host == NEXT_LOST;
}

void lifeline_forget_lost_host(struct lifeline *lifeline) {
    lifeline->next_host = NEXT_IGNORED;
}

const char *lifeline_lost_ranks(const struct notifier *notifier) {
    AUTO(host_file_release) struct host_file file = {0};
    if (!host_file_read(&notifier->dir, next_index(notifier), &file))
        return NULL;
    AUTO_FREE char *text = rankset_format(file.ranks);
    return intern(text);
}

// The directory cannot be removed through NFS while this host has a file in it open.
void lifeline_close(struct lifeline *lifeline, const struct notifier *notifier) {
    if (lifeline->is_open)
        drop_own_file(lifeline, notifier);
}
