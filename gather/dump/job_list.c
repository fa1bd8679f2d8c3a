#include "gather/dump/job_list.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/ancestry.h"
#include "common/duration.h"
#include "common/proc.h"
#include "gather/launcher/find_ranks.h"
#include "gather/launcher/remote_shell.h"
#include "gather/launcher/scheduler.h"
#include "gather/protocol/unix_socket.h"
#include "gather/snapshot/snapshot.h"
#include "signal-handler/shm/agent_protocol.h"
#include "tree-merge/model/intern.h"

// Allows for clocks that differ, and for a file server's cache.
#define STALE_AFTER (10 * JOB_INFO_REFRESH)
#define RELIST_POLL (50 * MILLISECOND)
#define DESCRIBE_TIME (5 * SECOND)
// For the state directory, if no job runs on this host. It may have to be mounted first.
#define LISTING_PATIENCE (10 * SECOND)
// How /proc/net/unix shows an agent's address, before the job's key.

enum { SOCKET_TABLE_BYTE_LIMIT = 256 << 20, POLLS_TO_RELIST = 6 };

static char *read_socket_table(void) {
    struct buffer table = {0};
    file_read("/proc/net/unix", SOCKET_TABLE_BYTE_LIMIT, &table, NULL);
    return buffer_take(&table);
}

// `name` is as the table shows it after the @, and ends with its line.
static int connect_to_name(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = MIN(strcspn(name, "\n"), sizeof address.sun_path - 1);
    memcpy(address.sun_path + 1, name, length);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(link, (struct sockaddr *)&address, size) != 0 || !trusted_peer(link))
        descriptor_release(&link);
    else if (trusted_peer(link) != PEER_OUTSIDE)
        kill(trusted_peer(link), SIGCONT); // a stopped agent could not answer
    return link;
}

// If someone has removed it, the agents soon make it again.
static bool has_directory(const struct job_dir *dir, uint32_t hosts) {
    nanos deadline = clock_now() + POLLS_TO_RELIST * request_poll_interval(hosts);
    while (!job_dir_exists(dir))
        if (clock_now() < deadline)
            clock_pause(RELIST_POLL);
        else
            return false;
    return true;
}

// A job in containers has several agents here, and any will do.
int job_connect(uint64_t key) {
    AUTO_FREE char *table = read_socket_table();
    struct short_string start = short_format(AGENT_SOCKET_PREFIX "%016" PRIx64, key);
    int link = -1;
    for (char *at = table; link < 0 && (at = strstr(at, start.text)); at++)
        link = connect_to_name(strchr(at, '@') + 1);
    return link;
}

bool job_is_running(const struct running_job *job, const char *state_dir) {
    AUTO(job_dir_release) struct job_dir dir;
    job_dir_init(&dir, state_dir, &job->job_info.launch);
    AUTO_CLOSE int link = job_connect(job->job_info.launch.key);
    return job->reach == JOB_LOCAL ? link >= 0 : has_directory(&dir, job->job_info.hosts);
}

static struct running_job *job_with_key(job_list jobs, uint64_t key) {
    ARRAY_EACH (job, jobs)
        if (job->job_info.launch.key == key)
            return job;
    return NULL;
}

static void add_local(job_list *jobs, uint64_t key) {
    AUTO_CLOSE int link = job_with_key(*jobs, key) ? -1 : job_connect(key);
    char text[1 << 15] = {MESSAGE_DESCRIBE};
    struct running_job job = {.reach = JOB_LOCAL};
    if (link < 0 || send(link, text, 1, MSG_NOSIGNAL) != 1 ||
        !socket_is_readable(link, clock_now() + DESCRIBE_TIME))
        return;
    ssize_t length = recv(link, text, sizeof text, 0);
    if (length > 0 && job_info_decode(&(struct buffer){text, length, 0}, &job.job_info))
        *ARRAY_ADD(*jobs) = job;
}

static void find_local(job_list *jobs) {
    AUTO_FREE char *table = read_socket_table();
    for (char *at = table; (at = strstr(at, AGENT_SOCKET_PREFIX));)
        add_local(jobs, strtoull(at + strlen(AGENT_SOCKET_PREFIX), &at, 16));
}

// Whether the agent that wrote this ran on this host, and has gone along with its rank. A container
// may have a network and pids of its own, in which neither can be seen.
static bool has_ended_here(const struct job_info *job_info) {
    AUTO_CLOSE int agent = job_connect(job_info->launch.key);
    return agent < 0 && remote_is_here(job_info->host) && !job_info->launch.is_contained &&
           !(job_info->hosts > 1 && proc_is_running(job_info->rank_pid, job_info->rank_start));
}

// This host's clock may be wrong, so it only says whether the file server's is worth reading.
static bool is_stale(const struct job_dir *dir, const char *name) {
    nanos written, age;
    return job_dir_written_at(dir, name, &written) && llabs(clock_wall() - written) > STALE_AFTER &&
           job_dir_age(dir, name, &age) && age > STALE_AFTER;
}

static void add_listed(job_list *jobs, const struct job_dir *dir) {
    AUTO(buffer_release) struct buffer text = {0};
    struct running_job job = {.reach = JOB_LISTED};
    bool listed = job_dir_get(dir, JOB_INFO_FILE, &text) && job_info_decode(&text, &job.job_info);
    struct running_job *known = listed ? job_with_key(*jobs, job.job_info.launch.key) : NULL;
    if (known)
        known->job_info = job.job_info; // it is from the first host, which knows the launcher best
    else if (is_stale(dir, listed ? JOB_INFO_FILE : ".") ||
             (listed && has_ended_here(&job.job_info)))
        job_dir_remove(dir);
    else if (listed)
        *ARRAY_ADD(*jobs) = job;
}

// An agent cannot see out of its pid namespace, but from here it is seen below the launcher.
static void find_hidden_launcher(struct job_info *job_info) {
    AUTO_CLOSE int agent = job_connect(job_info->launch.key);
    pid_t launcher = agent < 0 ? 0 : ancestry_find_launcher(trusted_peer(agent));
    if (launcher) {
        job_info->launchers[1] = launcher;
        job_info->launcher_host = intern(proc_host_name());
        job_info->launched = clock_wall();
    }
}

static void find_listed(job_list *jobs, const char *state_dir) {
    bool was_stalled = job_dir_is_stalled();
    AUTO(job_dirs_release)
    found_dir_list dirs =
        job_dirs_find(state_dir, jobs->count ? JOB_DIR_PATIENCE : LISTING_PATIENCE);
    ARRAY_EACH (found, dirs)
        add_listed(jobs, &found->dir);
    if (job_dir_is_stalled() && !was_stalled)
        error_print(0,
                    "%s does not answer, so jobs on other hosts may be missed, or taken for jobs "
                    "without ATP",
                    state_dir);
}

static job_list find_with_atp(const char *state_dir) {
    job_list jobs = {0};
    find_local(&jobs);
    find_listed(&jobs, state_dir);
    ARRAY_EACH (job, jobs)
        if (job->job_info.launch.is_contained && !job->job_info.launchers[1])
            find_hidden_launcher(&job->job_info);
    return jobs;
}

static bool has_launcher(const struct running_job *job, pid_t pid) {
    return remote_is_here(job->job_info.launcher_host) &&
           (job->job_info.launchers[0] == pid || job->job_info.launchers[1] == pid);
}

pid_t job_launcher(const struct running_job *job) {
    const pid_t *pids = job->job_info.launchers;
    return !remote_is_here(job->job_info.launcher_host) ? 0 : pids[1] ? pids[1] : pids[0];
}

static bool is_launcher(pid_t pid, const struct proc_stat *stat) {
    return launch_is_launcher(stat->name) || launch_runs_script(pid);
}

// A job without ATP that goes by the pid: a launcher's, of unknown size, or a single process.
static struct running_job job_of_process(pid_t pid, const struct proc_stat *stat) {
    struct running_job job = {
        .job_info = {.launcher_host = intern(proc_host_name()), .launchers = {0, pid}}};
    struct job_info *job_info = &job.job_info;
    AUTO_FREE char **environment = proc_strings(pid, "environ");
    launch_identify(environment, pid, &job_info->launch);
    snprintf(job_info->launch.id, sizeof job_info->launch.id, "%d", pid);
    job_info->launch.size = !is_launcher(pid, stat);
    job_info->command = snapshot_command(pid);
    job_info->started = proc_start_time(stat->start);
    return job;
}

static bool is_known_launcher(job_list jobs, pid_t pid) {
    ARRAY_EACH (job, jobs)
        if (has_launcher(job, pid))
            return true;
    return false;
}

// A scheduler's own launcher is left out, since the scheduler lists its step. DeepSpeed's launcher
// is two scripts, of which the outer stands for both.
static bool stands_for_a_job(pid_t pid, const struct proc_stat *stat) {
    return stat->state != 'Z' && find_ranks_is_ours(pid) && is_launcher(pid, stat) &&
           !launch_is_step_launcher(stat->name) && !launch_runs_script(stat->parent);
}

// Each host of a PyTorch job has a launcher, so its job may be known already, or be a step.
static void add_launcher(job_list *jobs, pid_t pid, const struct proc_stat *stat) {
    struct running_job job = job_of_process(pid, stat);
    struct launch of_ranks = {0};
    pid_t rank = find_first_rank(pid, &of_ranks);
    if (rank) {
        job.job_info.command = snapshot_command(rank);
        job.job_info.launch.size = of_ranks.size;
    }
    if (!rank || !(job_with_key(*jobs, of_ranks.key) || launch_is_step(&of_ranks)))
        *ARRAY_ADD(*jobs) = job;
}

static void add_launchers(job_list *jobs) {
    AUTO_FREE pid_t *pids = proc_list("/proc");
    struct proc_stat stat;
    for (pid_t *pid = pids; *pid; pid++)
        if (proc_stat(*pid, &stat) && stands_for_a_job(*pid, &stat) &&
            !is_known_launcher(*jobs, *pid))
            add_launcher(jobs, *pid, &stat);
}

// Whether one of the jobs is the step `id`, or runs in the scheduler's job `id`.
static bool covers(job_list jobs, const char *id) {
    bool is_step = strchr(id, '.');
    ARRAY_EACH (job, jobs) {
        const struct launch *launch = &job->job_info.launch;
        if (strcmp(id, is_step ? launch->id : launch->scheduler_job) == 0)
            return true;
    }
    return false;
}

static void add_scheduled(job_list *jobs) {
    scheduler_entry_list entries = scheduler_list();
    ARRAY_EACH (entry, entries)
        if (!covers(*jobs, entry->launch.id))
            *ARRAY_ADD(*jobs) = (struct running_job){.job_info = {.launch = entry->launch,
                                                                  .command = entry->name,
                                                                  .started = entry->started,
                                                                  .launcher_host = ""},
                                                     .reach = JOB_AGENTLESS};
    free(entries.items);
}

static int order_jobs(const void *a, const void *b) {
    return ORDER(((const struct running_job *)a)->job_info.started,
                 ((const struct running_job *)b)->job_info.started);
}

job_list jobs_find(const char *state_dir) {
    job_list jobs = find_with_atp(state_dir);
    add_launchers(&jobs);
    add_scheduled(&jobs);
    ARRAY_SORT(jobs, order_jobs);
    return jobs;
}

// mpirun's pid is known only to a job whose first host is mpirun's. Otherwise atp-run's must do.
static bool has_same_launcher(const struct job_info *a, const struct job_info *b) {
    size_t nearest = a->launchers[1] && b->launchers[1] ? 1 : 0;
    return a->launchers[nearest] && a->launchers[nearest] == b->launchers[nearest] &&
           text_order(a->launcher_host, b->launcher_host) == 0;
}

// The job that a spawned one descends from, or NULL if it is not certain which that is.
static const struct running_job *parent_of(job_list jobs, const struct running_job *spawned) {
    const struct running_job *parent = NULL;
    ARRAY_EACH (job, jobs) {
        if (job->job_info.launch.is_spawned ||
            !has_same_launcher(&job->job_info, &spawned->job_info))
            continue;
        if (parent)
            return NULL;
        parent = job;
    }
    return parent;
}

static struct short_string remark_on(job_list jobs, const struct running_job *job) {
    if (!job->job_info.launch.is_spawned)
        return short_format("%s", job->reach == JOB_AGENTLESS ? " (without ATP)" : "");
    const struct running_job *parent = parent_of(jobs, job);
    return parent ? short_format(" (spawned from %s)", parent->job_info.launch.id)
                  : short_format(" (spawned)");
}

void jobs_print(job_list jobs, FILE *out) {
    fprintf(out, "%-16s %7s %6s %9s  %s\n", "JOBID", "RANKS", "HOSTS", "AGE", "COMMAND");
    ARRAY_EACH (job, jobs) {
        const struct job_info *job_info = &job->job_info;
        nanos age = MAX(clock_wall() - job_info->started, 0) / SECOND * SECOND;
        fprintf(out, "%-16s %7s %6s %9s  %s%s\n", job_info->launch.id,
                job_info->launch.size ? short_format("%u", job_info->launch.size).text : "?",
                job_info->hosts
                    ? short_format("%s%u", job_info->hosts_known ? "" : "~", job_info->hosts).text
                    : "?",
                duration_format(age).text, job_info->command ? job_info->command : "?",
                remark_on(jobs, job).text);
    }
}

static bool goes_by(const struct running_job *job, const char *name) {
    const struct launch *launch = &job->job_info.launch;
    uint64_t pid;
    return strcmp(name, launch->id) == 0 || strcmp(name, launch->scheduler_job) == 0 ||
           (text_number(name, INT32_MAX, &pid) && pid && has_launcher(job, (pid_t)pid));
}

// A name that a job shares with those that it has spawned means that job.
static job_list matching(job_list jobs, const char *name) {
    job_list found = {0};
    bool names_parent = false;
    ARRAY_EACH (job, jobs)
        names_parent |= name && goes_by(job, name) && !job->job_info.launch.is_spawned;
    ARRAY_EACH (job, jobs)
        if (!name || (goes_by(job, name) && !(names_parent && job->job_info.launch.is_spawned)))
            *ARRAY_ADD(found) = *job;
    return found;
}

// Any process of the user's is a job. A scheduler's own launcher stands for its step.
static bool choose_process(const char *state_dir, const char *name, struct running_job *job) {
    uint64_t pid;
    struct proc_stat stat;
    if (!text_number(name, INT32_MAX, &pid) || !find_ranks_is_ours((pid_t)pid) ||
        !proc_stat((pid_t)pid, &stat) || stat.state == 'Z')
        return false;
    if (launch_is_step_launcher(stat.name)) {
        struct short_string step = scheduler_step_of((pid_t)pid);
        return step.text[0] && jobs_choose(state_dir, step.text, job);
    }
    *job = job_of_process((pid_t)pid, &stat);
    struct launch of_ranks;
    if (!is_launcher((pid_t)pid, &stat) || !find_first_rank((pid_t)pid, &of_ranks))
        return true;
    if (launch_is_step(&of_ranks))
        return jobs_choose(state_dir, of_ranks.id, job);
    job_list with_atp = find_with_atp(state_dir);
    const struct running_job *known = job_with_key(with_atp, of_ranks.key);
    *job = known ? *known : *job;
    free(with_atp.items);
    return true;
}

static bool is_local_launcher(const char *name) {
    uint64_t pid;
    struct proc_stat stat;
    return text_number(name, INT32_MAX, &pid) && proc_stat((pid_t)pid, &stat) &&
           is_launcher((pid_t)pid, &stat);
}

static void print_choice_error(const char *name, job_list found, job_list all) {
    if (found.count && name)
        error_print(0, "'%s' could mean any of these jobs; give one's JOBID:", name);
    else if (found.count)
        error_print(0, "you have several jobs running; give one's JOBID:");
    else if (name)
        error_print(0, "no running job is called '%s'%s", name,
                    all.count ? ". These are running:" : ", and none was found");
    else
        error_print(0, "no running job of yours was found, on this host, in the state directory or "
                       "by a scheduler");
    if (all.count)
        jobs_print(found.count ? found : all, stderr);
}

bool jobs_choose(const char *state_dir, const char *name, struct running_job *job) {
    // Most names can be settled without a question to the scheduler.
    job_list all = name ? find_with_atp(state_dir) : jobs_find(state_dir),
             found = matching(all, name);
    bool chosen =
        name && !found.count && is_local_launcher(name) && choose_process(state_dir, name, job);
    if (name && !found.count && !chosen) {
        free(all.items);
        all = jobs_find(state_dir);
        found = matching(all, name);
        chosen = !found.count && choose_process(state_dir, name, job);
    }
    if (found.count == 1)
        *job = found.items[0];
    else if (!chosen)
        print_choice_error(name, found, all);
    free(all.items);
    free(found.items);
    return chosen || found.count == 1;
}
