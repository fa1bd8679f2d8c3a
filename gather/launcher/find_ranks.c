#include "gather/launcher/find_ranks.h"

#include <sys/stat.h>

#include "common/proc.h"

struct candidate {
    struct target target;
    uint64_t key;
    uint32_t size;
    bool is_wrapper;
};
typedef ARRAY(struct candidate) candidate_list;

static bool is_users(pid_t pid) {
    struct stat status;
    return stat(proc_path(pid, "").text, &status) == 0 && status.st_uid == geteuid();
}

static bool is_elsewhere(pid_t pid) {
    struct stat own, other;
    return stat("/proc/self/ns/uts", &own) == 0 &&
           stat(proc_path(pid, "ns/uts").text, &other) == 0 && own.st_ino != other.st_ino;
}

bool find_ranks_is_ours(pid_t pid) {
    return is_users(pid) && !is_elsewhere(pid);
}

// The launcher's daemon above a process, or 0.
static pid_t daemon_above(pid_t pid) {
    struct proc_stat stat;
    for (; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (launch_is_daemon(stat.name))
            return pid;
    return 0;
}

static bool descends_from(pid_t pid, pid_t ancestor) {
    struct proc_stat stat;
    while (pid > 1 && pid != ancestor && proc_stat(pid, &stat))
        pid = stat.parent;
    return pid == ancestor;
}

static bool names_port(pid_t daemon, unsigned long port) {
    AUTO_FREE char **words = proc_strings(daemon, "cmdline");
    for (char **word = words; port && word && *word; word++)
        for (char *colon = *word; (colon = strchr(colon, ':')); colon++)
            if (strtoul(colon + 1, NULL, 10) == port)
                return true;
    return false;
}

static bool is_wanted(const char *search, pid_t pid, const struct launch *launch) {
    pid_t daemon = daemon_above(pid);
    if (launch->launcher == LAUNCHER_NONE || !daemon || is_elsewhere(daemon))
        return false;
    const char *argument = strchr(search, ':') + 1;
    if (text_starts(search, "slurm:"))
        return strcmp(argument, strchr(argument, '.') ? launch->id : launch->slurm_id) == 0;
    char *rest;
    pid_t launcher = (pid_t)strtol(argument, &rest, 10);
    return launch->launcher != LAUNCHER_SLURM &&
           ((launcher && descends_from(daemon, launcher)) ||
            (*rest && names_port(daemon, strtoul(rest + 1, NULL, 10))));
}

// The process's rank if it is one of the listed, or under one; else RANK_LIMIT.
static uint32_t listed_rank(const char *list, pid_t pid) {
    struct proc_stat stat;
    for (; pid > 1; pid = stat.parent) {
        for (char *at = (char *)list; *at; at += *at != '\0') {
            unsigned long rank = strtoul(at, &at, 10);
            if (*at == '=' && strtol(at + 1, &at, 10) == pid)
                return MIN(rank, RANK_LIMIT);
        }
        if (!proc_stat(pid, &stat))
            break;
    }
    return RANK_LIMIT;
}

static void consider(candidate_list *found, const char *search, pid_t pid) {
    struct proc_stat stat;
    struct launch launch = {0};
    if (!is_users(pid) || !proc_stat(pid, &stat) || launch_is_daemon(stat.name) ||
        launch_is_launcher(stat.name) || text_among(stat.name, "atp-agent atp-dump"))
        return;
    if (text_starts(search, "pids:")) {
        launch.rank = listed_rank(search + strlen("pids:"), pid);
        launch.size = launch.rank + 1;
    } else {
        AUTO_FREE char **environment = proc_strings(pid, "environ");
        launch_identify(environment, pid, &launch);
        launch.rank = is_wanted(search, pid, &launch) ? launch.rank : RANK_LIMIT;
    }
    if (launch.rank < RANK_LIMIT)
        *ARRAY_ADD(*found) = (struct candidate){{launch.rank, pid, stat.start, NULL},
                                                launch.key,
                                                launch.size,
                                                launch_is_wrapper(stat.name)};
}

// The largest launch first, then by rank, and a parent before its children.
static int order_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    int order = a->key && b->key ? ORDER(b->size, a->size) : 0;
    order = order ? order : a->size > 1 ? ORDER(a->key, b->key) : 0;
    order = order ? order : ORDER(a->target.rank, b->target.rank);
    order = order ? order : ORDER(a->target.start, b->target.start);
    return order ? order : ORDER(a->target.pid, b->target.pid);
}

static int likeness(const struct candidate *candidate) {
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, candidate->target.pid);
    return address_space_file(&space, "libmpi.* libmpich*") ? 2 : !candidate->is_wrapper;
}

target_list find_ranks(const char *search, uint32_t *size) {
    candidate_list found = {0};
    target_list targets = {0};
    AUTO_FREE pid_t *pids = proc_list("/proc");
    for (pid_t *pid = pids; *pid && strchr(search, ':'); pid++)
        consider(&found, search, *pid);
    ARRAY_SORT(found, order_candidates);
    const struct candidate *best = NULL;
    ARRAY_EACH (candidate, found) {
        if (best && candidate->key != best->key && best->size > 1)
            break;
        bool is_rival = best && best->target.rank == candidate->target.rank;
        if (is_rival && likeness(candidate) <= likeness(best))
            continue;
        best = candidate;
        targets.count -= is_rival;
        *ARRAY_ADD(targets) = best->target;
        *size = MAX(*size, best->size);
    }
    free(found.items);
    return targets;
}
