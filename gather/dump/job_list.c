#include "gather/dump/job_list.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/duration.h"
#include "gather/launcher/find_ranks.h"
#include "gather/launcher/remote_shell.h"
#include "gather/launcher/slurm.h"
#include "gather/protocol/unix_socket.h"
#include "gather/snapshot/snapshot.h"
#include "tree-merge/model/intern.h"

// Allows for clocks that differ, and for a file server's cache.
#define STALE_AFTER (10 * JOB_INFO_REFRESH)

int job_connect(uint64_t key) {
    struct sockaddr_un address;
    socklen_t size = agent_address(key, &address);
    int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(link, (struct sockaddr *)&address, size) != 0 || !trusted_peer(link))
        descriptor_release(&link);
    else
        kill(trusted_peer(link), SIGCONT);
    return link;
}

bool job_is_running(const struct job *job, const char *state_dir) {
    AUTO(job_dir_release) struct job_dir dir;
    job_dir_init(&dir, state_dir, &job->job_info.launch);
    AUTO_CLOSE int link = job_connect(job->job_info.launch.key);
    return job->reach == JOB_LOCAL ? link >= 0 : job_dir_exists(&dir);
}

static bool has_key(job_list jobs, uint64_t key) {
    ARRAY_EACH (job, jobs)
        if (job->job_info.launch.key == key)
            return true;
    return false;
}

static void add_local(job_list *jobs, uint64_t key) {
    AUTO_CLOSE int link = has_key(*jobs, key) ? -1 : job_connect(key);
    char text[1 << 15] = {MESSAGE_DESCRIBE};
    struct job job = {.reach = JOB_LOCAL};
    if (link < 0 || send(link, text, 1, MSG_NOSIGNAL) != 1 ||
        !socket_is_readable(link, clock_now() + 5 * SECOND))
        return;
    ssize_t length = recv(link, text, sizeof text, 0);
    if (length > 0 && job_info_decode(&(struct buffer){text, length, 0}, &job.job_info))
        *ARRAY_ADD(*jobs) = job;
}

static void find_local(job_list *jobs) {
    AUTO(buffer_release) struct buffer table = {0};
    file_read("/proc/net/unix", 256 << 20, &table, NULL);
    for (char *at = table.data; at && (at = strstr(at, " @atp."));)
        add_local(jobs, strtoull(at + strlen(" @atp."), &at, 16));
}

static bool is_job_dir_name(const char *name) {
    const char *dash = strrchr(name, '-');
    return dash && strlen(dash) == 17 && strspn(dash + 1, "0123456789abcdef") == 16;
}

static void add_listed(job_list *jobs, const struct job_dir *dir) {
    AUTO(buffer_release) struct buffer text = {0};
    struct job job = {.reach = JOB_LISTED};
    struct stat status;
    bool listed = job_dir_get(dir, JOB_INFO_FILE, &text) && job_info_decode(&text, &job.job_info);
    if (!job_dir_exists(dir) || stat(dir->path, &status) != 0)
        return;
    // The first host knows the launcher best.
    ARRAY_EACH (known, *jobs)
        if (listed && known->job_info.launch.key == job.job_info.launch.key) {
            known->job_info = job.job_info;
            return;
        }
    AUTO_CLOSE int agent = listed ? job_connect(job.job_info.launch.key) : -1;
    if (clock_wall() > status.st_mtime * SECOND + STALE_AFTER ||
        (listed && remote_is_here(job.job_info.host) && agent < 0))
        directory_remove(dir->path);
    else if (listed)
        *ARRAY_ADD(*jobs) = job;
}

static job_list find_with_atp(const char *state_dir) {
    job_list jobs = {0};
    find_local(&jobs);
    DIR *entries = opendir(state_dir);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        AUTO(job_dir_release) struct job_dir dir = {text_format("%s/%s", state_dir, entry->d_name)};
        if (is_job_dir_name(entry->d_name))
            add_listed(&jobs, &dir);
    }
    if (entries)
        closedir(entries);
    return jobs;
}

static bool has_launcher(const struct job *job, pid_t pid) {
    return remote_is_here(job->job_info.launcher_host) &&
           (job->job_info.launchers[0] == pid || job->job_info.launchers[1] == pid);
}

pid_t job_launcher(const struct job *job) {
    const pid_t *pids = job->job_info.launchers;
    return !remote_is_here(job->job_info.launcher_host) ? 0 : pids[1] ? pids[1] : pids[0];
}

// Names the job for a rank on this host, if it has one.
static struct job job_of_process(pid_t pid, const struct proc_stat *stat) {
    struct job job = {
        .job_info = {.launcher_host = intern(proc_host_name()), .launchers = {0, pid}}};
    struct job_info *job_info = &job.job_info;
    AUTO_FREE char **environment = proc_strings(pid, "environ");
    launch_identify(environment, pid, &job_info->launch);
    snprintf(job_info->launch.id, sizeof job_info->launch.id, "%d", pid);
    job_info->launch.size = !launch_is_launcher(stat->name);
    job_info->command = snapshot_command(pid);
    job_info->started = clock_wall() - clock_read(CLOCK_BOOTTIME) +
                        (nanos)stat->start * (SECOND / sysconf(_SC_CLK_TCK));
    return job;
}

static void add_launchers(job_list *jobs) {
    AUTO_FREE pid_t *pids = proc_list("/proc");
    struct proc_stat stat;
    for (pid_t *pid = pids; *pid; pid++) {
        bool wanted = proc_stat(*pid, &stat) && launch_is_launcher(stat.name) &&
                      stat.state != 'Z' && strcmp(stat.name, "srun") != 0 &&
                      find_ranks_is_ours(*pid);
        ARRAY_EACH (job, *jobs)
            wanted &= !has_launcher(job, *pid);
        if (!wanted)
            continue;
        struct job job = job_of_process(*pid, &stat);
        target_list ranks =
            find_ranks(short_format("family:%d:0", *pid).text, &job.job_info.launch.size);
        if (ranks.count)
            job.job_info.command = snapshot_command(ranks.items[0].pid);
        free(ranks.items);
        *ARRAY_ADD(*jobs) = job;
    }
}

static void add_slurm(job_list *jobs) {
    job_info_list steps = slurm_list();
    size_t known = jobs->count;
    ARRAY_EACH (step, steps) {
        bool is_whole_job = !strchr(step->launch.id, '.'), wanted = true;
        for (const struct job *job = jobs->items; known && job < jobs->items + known; job++)
            wanted &= strcmp(step->launch.id, is_whole_job ? job->job_info.launch.slurm_id
                                                           : job->job_info.launch.id) != 0;
        if (wanted)
            *ARRAY_ADD(*jobs) = (struct job){*step, JOB_BARE};
    }
    free(steps.items);
}

static int order_jobs(const void *a, const void *b) {
    return ORDER(((const struct job *)a)->job_info.started,
                 ((const struct job *)b)->job_info.started);
}

job_list jobs_find(const char *state_dir) {
    job_list jobs = find_with_atp(state_dir);
    add_launchers(&jobs);
    add_slurm(&jobs);
    ARRAY_SORT(jobs, order_jobs);
    return jobs;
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
                job->reach == JOB_BARE ? " (without ATP)" : "");
    }
}

static job_list matching(job_list jobs, const char *name) {
    job_list found = {0};
    uint64_t pid;
    ARRAY_EACH (job, jobs)
        if (!name || strcmp(name, job->job_info.launch.id) == 0 ||
            strcmp(name, job->job_info.launch.slurm_id) == 0 ||
            (text_number(name, INT32_MAX, &pid) && pid && has_launcher(job, (pid_t)pid)))
            *ARRAY_ADD(found) = *job;
    return found;
}

// Any process of the user's is a job: srun stands for its step, and the rest for themselves.
static bool choose_process(const char *state_dir, const char *name, struct job *job) {
    uint64_t pid;
    struct proc_stat stat;
    if (!text_number(name, INT32_MAX, &pid) || !find_ranks_is_ours((pid_t)pid) ||
        !proc_stat((pid_t)pid, &stat) || stat.state == 'Z')
        return false;
    if (strcmp(stat.name, "srun") == 0) {
        struct short_string step = slurm_step_of((pid_t)pid);
        return step.text[0] && jobs_choose(state_dir, step.text, job);
    }
    *job = job_of_process((pid_t)pid, &stat);
    return true;
}

static bool is_local_launcher(const char *name) {
    uint64_t pid;
    struct proc_stat stat;
    return text_number(name, INT32_MAX, &pid) && proc_stat((pid_t)pid, &stat) &&
           launch_is_launcher(stat.name);
}

static void explain(const char *name, job_list found, job_list all) {
    if (found.count && name)
        error_print(0, "'%s' could mean any of these jobs; give one's JOBID:", name);
    else if (found.count)
        error_print(0, "you have several jobs running; give one's JOBID:");
    else if (name)
        error_print(0, "no running job is called '%s'%s", name,
                    all.count ? ". These are running:" : ", and none was found");
    else
        error_print(
            0,
            "no running job of yours was found, on this host, in the state directory or in Slurm");
    if (all.count)
        jobs_print(found.count ? found : all, stderr);
}

bool jobs_choose(const char *state_dir, const char *name, struct job *job) {
    // Most names can be settled without a question to Slurm.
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
        explain(name, found, all);
    free(all.items);
    free(found.items);
    return chosen || found.count == 1;
}
