#include "gather/launcher/find_ranks.h"

#include <sys/stat.h>

#include "common/ancestry.h"
#include "common/proc.h"

struct candidate {
    struct target target;
    uint64_t key;  // of its launch; 0 in a search by pids
    uint32_t size; // of its launch, as far as that is known
    bool is_wrapper;
};
typedef ARRAY(struct candidate) candidate_list;

static bool belongs_to_user(pid_t pid) {
    struct stat status;
    return stat(proc_path(pid, "").text, &status) == 0 && status.st_uid == geteuid();
}

// A container with a host name of its own counts as another host.
static bool is_on_other_host(pid_t pid) {
    struct stat own, other;
    return stat("/proc/self/ns/uts", &own) == 0 &&
           stat(proc_path(pid, "ns/uts").text, &other) == 0 && own.st_ino != other.st_ino;
}

bool find_ranks_is_ours(pid_t pid) {
    return belongs_to_user(pid) && !is_on_other_host(pid);
}

// /proc may hide a scheduler's daemon, which is root's. Returns the process right under it, or 0.
static pid_t task_under_hidden_daemon(pid_t pid) {
    struct proc_stat stat;
    for (; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (ancestry_is_hidden(stat.parent))
            return pid;
    return 0;
}

// A daemon has the launcher's HOST:PORT on its command line.
static bool names_port(pid_t daemon, unsigned long port) {
    AUTO_FREE char **words = proc_strings(daemon, "cmdline");
    for (char **word = words; port && word && *word; word++)
        for (char *colon = *word; (colon = strchr(colon, ':')); colon++)
            if (strtoul(colon + 1, NULL, 10) == port)
                return true;
    return false;
}

// What follows the prefix, or NULL if the search is of another kind.
static const char *search_argument(const char *search, const char *prefix) {
    return text_starts(search, prefix) ? search + strlen(prefix) : NULL;
}

static bool is_in_family(const char *pid_and_port, pid_t daemon) {
    char *rest;
    pid_t launcher = (pid_t)strtol(pid_and_port, &rest, 10);
    return (launcher && ancestry_includes(daemon, launcher)) ||
           (*rest && names_port(daemon, strtoul(rest + 1, NULL, 10)));
}

static bool is_wanted(const char *search, pid_t pid, const struct launch *launch) {
    const char *key = search_argument(search, SEARCH_KEY);
    if (key)
        return launch->key == strtoull(key, NULL, 16) && !is_on_other_host(pid);
    bool is_worker = launcher_discovery(launch->launcher)->source == RANKS_FROM_STORE_PEERS;
    pid_t daemon = is_worker ? ancestry_find_starter(pid).pid : launch_daemon_above(pid);
    if (!daemon && launcher_starts_steps(launch->launcher))
        daemon = task_under_hidden_daemon(pid);
    if (launch->launcher == LAUNCHER_NONE || !daemon || is_on_other_host(daemon))
        return false;
    const char *id = search_argument(search, SEARCH_JOB);
    if (id)
        return strcmp(id, strchr(id, '.') ? launch->id : launch->scheduler_job) == 0;
    // A step under a launcher only holds that launcher's daemons.
    const char *family = search_argument(search, SEARCH_FAMILY);
    return family && !launcher_starts_steps(launch->launcher) && is_in_family(family, daemon);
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

static bool can_be_rank(pid_t pid, const char *name) {
    return !launch_is_daemon(name) && !launch_is_launcher(name) &&
           !text_among(name, "atp-agent atp-dump atp-keeper") && !launch_runs_script(pid);
}

static void consider(candidate_list *found, const char *search, pid_t pid) {
    struct proc_stat stat;
    struct launch launch = {0};
    if (!belongs_to_user(pid) || !proc_stat(pid, &stat) || !can_be_rank(pid, stat.name))
        return;
    const char *pids = search_argument(search, SEARCH_PIDS);
    if (pids) {
        launch.rank = listed_rank(pids, pid);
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

// Among the processes of one rank, the program is the one that has loaded MPI, or else the first
// that is no wrapper.
static int program_score(const struct candidate *candidate) {
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, candidate->target.pid);
    return address_space_file(&space, "libmpi.* libmpich*") ? 2 : !candidate->is_wrapper;
}

target_list find_ranks(const char *search, uint32_t *size) {
    candidate_list found = {0};
    target_list targets = {0};
    AUTO_FREE pid_t *pids = proc_list("/proc");
    for (pid_t *pid = pids; *pid; pid++)
        consider(&found, search, *pid);
    ARRAY_SORT(found, order_candidates);
    const struct candidate *best = NULL;
    ARRAY_EACH (candidate, found) {
        bool is_of_smaller_launch = best && candidate->key != best->key && best->size > 1;
        if (is_of_smaller_launch)
            break;
        bool has_same_rank = best && best->target.rank == candidate->target.rank;
        if (has_same_rank && program_score(candidate) <= program_score(best))
            continue;
        best = candidate;
        targets.count -= has_same_rank;
        *ARRAY_ADD(targets) = best->target;
        *size = MAX(*size, best->size);
    }
    free(found.items);
    return targets;
}

pid_t find_first_rank(pid_t launcher, struct launch *launch) {
    uint32_t size = 0;
    target_list ranks = find_ranks(short_format(SEARCH_FAMILY "%d:0", launcher).text, &size);
    pid_t pid = ranks.count ? ranks.items[0].pid : 0;
    free(ranks.items);
    AUTO_FREE char **environment = pid ? proc_strings(pid, "environ") : NULL;
    if (environment)
        launch_identify(environment, pid, launch);
    return environment ? pid : 0;
}
