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
#define STALE_AFTER (10 * LISTING_REFRESH)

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
    job_dir_init(&dir, state_dir, &job->listing.launch);
    AUTO_CLOSE int link = job_connect(job->listing.launch.key);
    return job->reach == JOB_LOCAL ? link >= 0 : job_dir_exists(&dir);
}

static bool has_key(job_list jobs, uint64_t key) {
    ARRAY_EACH (job, jobs)
        if (job->listing.launch.key == key)
            return true;
    return false;
}

static void add_local(job_list *jobs, uint64_t key) {
    AUTO_CLOSE int link = has_key(*jobs, key) ? -1 : job_connect(key);
    char text[1 << 15] = {MESSAGE_DESCRIBE};
    struct job job = {.reach = JOB_LOCAL};
    if (link < 0 || send(link, text, 1, MSG_NOSIGNAL) != 1 ||
        !channel_is_readable(link, clock_now() + 5 * SECOND))
        return;
    ssize_t length = recv(link, text, sizeof text, 0);
    if (length > 0 && listing_decode(&(struct buffer){text, length, 0}, &job.listing))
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
    bool listed = job_dir_get(dir, LISTING_FILE, &text) && listing_decode(&text, &job.listing);
    if (!job_dir_exists(dir) || stat(dir->path, &status) != 0)
        return;
    // The first host knows the launcher best.
    ARRAY_EACH (known, *jobs)
        if (listed && known->listing.launch.key == job.listing.launch.key) {
            known->listing = job.listing;
            return;
        }
    AUTO_CLOSE int agent = listed ? job_connect(job.listing.launch.key) : -1;
    if (clock_wall() > status.st_mtime * SECOND + STALE_AFTER ||
        (listed && remote_is_here(job.listing.host) && agent < 0))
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
    return remote_is_here(job->listing.launcher_host) &&
           (job->listing.launchers[0] == pid || job->listing.launchers[1] == pid);
}

pid_t job_launcher(const struct job *job) {
    const pid_t *pids = job->listing.launchers;
    return !remote_is_here(job->listing.launcher_host) ? 0 : pids[1] ? pids[1] : pids[0];
}

// Names the job for a rank on this host, if it has one.
static struct job job_of_process(pid_t pid, const struct proc_stat *stat) {
    struct job job = {
        .listing = {.launcher_host = intern(proc_host_name()), .launchers = {0, pid}}};
    struct listing *listing = &job.listing;
    AUTO_FREE char **environment = proc_strings(pid, "environ");
    launch_identify(environment, pid, &listing->launch);
    snprintf(listing->launch.id, sizeof listing->launch.id, "%d", pid);
    listing->launch.size = !launch_is_launcher(stat->name);
    listing->command = snapshot_command(pid);
    listing->started = clock_wall() - clock_read(CLOCK_BOOTTIME) +
                       (nanos)stat->start * (SECOND / sysconf(_SC_CLK_TCK));
    return job;
}

static void add_launchers(job_list *jobs) {
    AUTO_FREE pid_t *pids = proc_list("/proc");
    struct proc_stat stat;
    for (pid_t *pid = pids; *pid; pid++) {
        bool wanted = proc_stat(*pid, &stat) && launch_is_launcher(stat.name) &&
                      stat.state != 'Z' && strcmp(stat.name, "srun") != 0 &&
                      rank_search_is_ours(*pid);
        ARRAY_EACH (job, *jobs)
            wanted &= !has_launcher(job, *pid);
        if (!wanted)
            continue;
        struct job job = job_of_process(*pid, &stat);
        target_list ranks =
            rank_search(phrase_format("family:%d:0", *pid).text, &job.listing.launch.size);
        if (ranks.count)
            job.listing.command = snapshot_command(ranks.items[0].pid);
        free(ranks.items);
        *ARRAY_ADD(*jobs) = job;
    }
}

static void add_slurm(job_list *jobs) {
    listing_list steps = slurm_list();
    size_t known = jobs->count;
    ARRAY_EACH (step, steps) {
        bool is_whole_job = !strchr(step->launch.id, '.'), wanted = true;
        for (const struct job *job = jobs->items; known && job < jobs->items + known; job++)
            wanted &= strcmp(step->launch.id, is_whole_job ? job->listing.launch.slurm_id
                                                           : job->listing.launch.id) != 0;
        if (wanted)
            *ARRAY_ADD(*jobs) = (struct job){*step, JOB_BARE};
    }
    free(steps.items);
}

static int order_jobs(const void *a, const void *b) {
    return ORDER(((const struct job *)a)->listing.started,
                 ((const struct job *)b)->listing.started);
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
        const struct listing *listing = &job->listing;
        nanos age = MAX(clock_wall() - listing->started, 0) / SECOND * SECOND;
        fprintf(out, "%-16s %7s %6s %9s  %s%s\n", listing->launch.id,
                listing->launch.size ? phrase_format("%u", listing->launch.size).text : "?",
                listing->hosts
                    ? phrase_format("%s%u", listing->hosts_known ? "" : "~", listing->hosts).text
                    : "?",
                duration_format(age).text, listing->command ? listing->command : "?",
                job->reach == JOB_BARE ? " (without ATP)" : "");
    }
}

static job_list matching(job_list jobs, const char *name) {
    job_list found = {0};
    uint64_t pid;
    ARRAY_EACH (job, jobs)
        if (!name || strcmp(name, job->listing.launch.id) == 0 ||
            strcmp(name, job->listing.launch.slurm_id) == 0 ||
            (text_number(name, INT32_MAX, &pid) && pid && has_launcher(job, (pid_t)pid)))
            *ARRAY_ADD(found) = *job;
    return found;
}

// Any process of the user's is a job: srun stands for its step, and the rest for themselves.
static bool choose_process(const char *state_dir, const char *name, struct job *job) {
    uint64_t pid;
    struct proc_stat stat;
    if (!text_number(name, INT32_MAX, &pid) || !rank_search_is_ours((pid_t)pid) ||
        !proc_stat((pid_t)pid, &stat) || stat.state == 'Z')
        return false;
    if (strcmp(stat.name, "srun") == 0) {
        struct phrase step = slurm_step_of((pid_t)pid);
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
        complain(0, "'%s' could mean any of these jobs; give one's JOBID:", name);
    else if (found.count)
        complain(0, "you have several jobs running; give one's JOBID:");
    else if (name)
        complain(0, "no running job is called '%s'%s", name,
                 all.count ? ". These are running:" : ", and none was found");
    else
        complain(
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
