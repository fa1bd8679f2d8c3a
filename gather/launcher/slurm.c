// Slurm, through its commands: squeue, scontrol, scancel and srun.
#include <stdio.h>
#include <unistd.h>

#include "common/duration.h"
#include "gather/launcher/remote_shell.h"
#include "gather/launcher/scheduler.h"
#include "tree-merge/model/intern.h"

#define ANSWER_TIME (10 * SECOND)
#define DAY (86400 * SECOND)
// Of the steps that ATP itself starts in a job.
#define OWN_STEP_NAME "atp"

enum { MOST_DAYS = 10000 };

static char *run(const char *const *words) {
    return subprocess_output(words, clock_now() + ANSWER_TIME);
}

// A line in `format` for each job or step that the options, which end with NULL, select. Dates
// come as seconds since 1970.
static char *squeue(const char *format, const char *const *options, nanos deadline) {
    AUTO(command_line_release) command_line line = {0};
    command_line_add_all(&line, (const char *[]){"/usr/bin/env", "SLURM_TIME_FORMAT=%s", "squeue",
                                                 "-h", "-o", format, NULL});
    command_line_add_all(&line, options);
    return subprocess_output((const char *const *)line.items, deadline);
}

static char *squeue_own_steps(const char *format) {
    return squeue(format, (const char *[]){"-s", "-u", short_format("%u", getuid()).text, NULL},
                  clock_now() + ANSWER_TIME);
}

// One field of one job or step, in a line for each of its components.
static char *squeue_fields(const char *field, const char *id, nanos deadline) {
    struct short_string option = short_format("--%s=%s", strchr(id, '.') ? "steps" : "jobs", id);
    return squeue(field, (const char *[]){option.text, NULL}, deadline);
}

// That of its first component.
static char *squeue_field(const char *field, const char *id, nanos deadline) {
    char *answer = squeue_fields(field, id, deadline);
    answer[strcspn(answer, " \n")] = '\0';
    return answer;
}

// "[DAYS-][HOURS:]MINUTES:SECONDS"
static nanos read_elapsed(const char *text) {
    const char *dash = strchr(text, '-');
    nanos time = 0;
    duration_parse(dash ? dash + 1 : text, SECOND, &time, NULL);
    uint64_t days = dash ? strtoull(text, NULL, 10) : 0;
    return MIN(time, MOST_DAYS * DAY) + (nanos)MIN(days, MOST_DAYS) * DAY;
}

// Not so for the batch script's step, for the daemons of another launcher, and for ATP's own.
static bool tasks_are_ranks(const char *step_number, const char *name) {
    uint64_t number;
    return text_number(step_number, RANK_LIMIT, &number) && !launch_is_daemon(name) &&
           strcmp(name, OWN_STEP_NAME) != 0;
}

static bool is_whole_job(const struct scheduler_entry *entry) {
    return strcmp(entry->launch.id, entry->launch.scheduler_job) == 0;
}

// The components of a heterogeneous step, "17.1+0" and "17.1+1", are one launch, "17.1".
static void drop_component(char *step) {
    char *number = step + strcspn(step, ".");
    number[strcspn(number, "+")] = '\0';
}

// Reads "JOB.STEP|TASKS|ELAPSED|NAME". A step without ranks stands for its whole job.
static bool read_step(char *line, struct scheduler_entry *entry) {
    char *id = strsep(&line, "|");
    const char *tasks = strsep(&line, "|"), *elapsed = strsep(&line, "|"), *name = line;
    int job_length = (int)strspn(id, "0123456789_+");
    if (!name || id[job_length] != '.' || strchr(id, '/'))
        return false;
    drop_component(id);
    *entry = (struct scheduler_entry){
        .launch = {.launcher = LAUNCHER_SLURM, .scheduler = SCHEDULER_SLURM},
        .name = intern(name),
        .started = clock_wall() - read_elapsed(elapsed)};
    struct launch *launch = &entry->launch;
    bool has_ranks = tasks_are_ranks(id + job_length + 1, name);
    snprintf(launch->scheduler_job, sizeof launch->scheduler_job, "%.*s", job_length, id);
    snprintf(launch->id, sizeof launch->id, "%s", has_ranks ? id : launch->scheduler_job);
    uint64_t size;
    if (has_ranks && text_number(tasks, RANK_LIMIT, &size))
        launch->size = size;
    return true;
}

static bool has_job(const scheduler_entry_list *entries, const char *job) {
    ARRAY_EACH (entry, *entries)
        if (strcmp(entry->launch.scheduler_job, job) == 0)
            return true;
    return false;
}

// "HOST:PID", or "".
static struct short_string srun_of(const char *step) {
    static const char label[] = "SrunHost:Pid=";
    AUTO_FREE char *details = run((const char *[]){"scontrol", "show", "step", step, NULL});
    const char *field = strstr(details, label);
    const char *place = field ? field + strlen(label) : "";
    return short_format("%.*s", (int)strcspn(place, " \n"), place);
}

// Each component of a heterogeneous job is a job with a number of its own, but the tasks of a step
// across them go by the first one's, the leader's.
struct follower {
    struct short_string job, leader;
};
typedef ARRAY(struct follower) follower_list;

// Reads "LEADER+OFFSET|JOB". The caller frees the items.
static follower_list find_followers(void) {
    AUTO_FREE char *table =
        squeue("%i|%A", (const char *[]){"-u", short_format("%u", getuid()).text, NULL},
               clock_now() + ANSWER_TIME);
    follower_list followers = {0};
    uint64_t number;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        const char *leader = strsep(&line, "+");
        strsep(&line, "|");
        if (text_number(leader, UINT32_MAX, &number) && text_number(line, UINT32_MAX, &number) &&
            strcmp(line, leader) != 0)
            *ARRAY_ADD(followers) =
                (struct follower){short_format("%s", line), short_format("%s", leader)};
    }
    return followers;
}

// The step of the same number in another job, if one srun has started both; or "".
static struct short_string twin_step(const char *step, const char *job) {
    struct short_string twin = short_format("%s%s", job, step + strcspn(step, "."));
    struct short_string srun = srun_of(step);
    return srun.text[0] && strcmp(srun.text, srun_of(twin.text).text) == 0
               ? twin
               : (struct short_string){""};
}

static void rename_after_leader(struct launch *launch, follower_list followers) {
    ARRAY_EACH (follower, followers) {
        if (strcmp(follower->job.text, launch->scheduler_job) != 0)
            continue;
        struct short_string twin = twin_step(launch->id, follower->leader.text);
        if (!twin.text[0])
            return;
        snprintf(launch->id, sizeof launch->id, "%.*s", (int)sizeof launch->id - 1, twin.text);
        snprintf(launch->scheduler_job, sizeof launch->scheduler_job, "%.*s",
                 (int)sizeof launch->scheduler_job - 1, follower->leader.text);
    }
}

static void add_component(scheduler_entry_list *entries, const struct scheduler_entry *component) {
    ARRAY_EACH (entry, *entries)
        if (strcmp(entry->launch.id, component->launch.id) == 0) {
            entry->launch.size += component->launch.size;
            return;
        }
    *ARRAY_ADD(*entries) = *component;
}

static void list(scheduler_entry_list *entries) {
    AUTO_FREE char *table = squeue_own_steps("%i|%A|%M|%j");
    scheduler_entry_list whole_jobs = {0};
    follower_list followers = *table ? find_followers() : (follower_list){0};
    struct scheduler_entry entry;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        if (!read_step(line, &entry))
            continue;
        if (!is_whole_job(&entry))
            rename_after_leader(&entry.launch, followers);
        add_component(is_whole_job(&entry) ? &whole_jobs : entries, &entry);
    }
    ARRAY_EACH (job, whole_jobs)
        if (!has_job(entries, job->launch.scheduler_job))
            *ARRAY_ADD(*entries) = *job;
    free(whole_jobs.items);
    free(followers.items);
}

static bool was_started_by(const char *step, pid_t srun) {
    struct short_string place = srun_of(step);
    char *pid = place.text;
    const char *host = strsep(&pid, ":");
    return pid && strtol(pid, NULL, 10) == srun && remote_is_here(host);
}

static struct short_string step_of(pid_t srun) {
    AUTO_FREE char *steps = squeue_own_steps("%i");
    for (char *rest = steps, *step; (step = strsep(&rest, "\n")) && *step;)
        if (was_started_by(step, srun)) {
            drop_component(step);
            return short_format("%s", step);
        }
    return (struct short_string){""};
}

static void add_host_ranges(struct buffer *list, const char *id) {
    AUTO_FREE char *lines = squeue_fields("%N", id, clock_now() + ANSWER_TIME);
    for (char *rest = lines, *range; (range = strsep(&rest, " \n"));)
        if (*range)
            buffer_format(list, "%s%s", list->size ? "," : "", range);
}

static void add_followers_ranges(struct buffer *list, const char *step) {
    follower_list followers = find_followers();
    ARRAY_EACH (follower, followers) {
        if (strcmp(follower->leader.text, launch_scheduler_job(step).text) != 0)
            continue;
        struct short_string twin = twin_step(step, follower->job.text);
        if (twin.text[0])
            add_host_ranges(list, twin.text);
    }
    free(followers.items);
}

static char *hosts(const char *id) {
    struct buffer list = {0};
    add_host_ranges(&list, id);
    if (strchr(id, '.'))
        add_followers_ranges(&list, id);
    AUTO_FREE char *ranges = buffer_take(&list);
    return *ranges ? run((const char *[]){"scontrol", "show", "hostnames", ranges, NULL})
                   : text_copy("");
}

static void cancel(const char *id) {
    free(run((const char *[]){"scancel", id, NULL}));
}

// A limit that has been lifted must replace the one that was known.
static char *end_time(const char *job, nanos deadline) {
    AUTO_FREE char *end = squeue_field("%e", job, deadline);
    return text_order(end, "NONE") == 0 ? text_format("%u", UINT32_MAX) : text_copy(end);
}

// squeue works out a job's times by its own host's clock, but a step's start and run time are both
// the controller's. Their sum is early by as long as the step was suspended.
static bool controller_clock(const char *job, nanos deadline, nanos *now) {
    AUTO_FREE char *table = squeue(
        "%S|%M", (const char *[]){"-s", short_format("--jobs=%s", job).text, NULL}, deadline);
    uint64_t start;
    *now = 0;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));)
        if (text_number(strsep(&line, "|"), UINT32_MAX, &start) && line)
            *now = MAX(*now, (nanos)start * SECOND + read_elapsed(line));
    return *now > 0;
}

static bool srun_can_enter(const char *job) {
    return *job && !job[strspn(job, "0123456789_")];
}

// srun knows an array's task, such as 4711_3, by another number. The last answer is kept, since
// each of the job's hosts needs it.
static const char *number_for_srun(const char *job) {
    static struct short_string asked, number;
    if (!strchr(job, '_'))
        return job;
    if (strcmp(job, asked.text) != 0) {
        AUTO_FREE char *answer = squeue_field("%A", job, clock_now() + ANSWER_TIME);
        asked = short_format("%s", job);
        number = short_format("%s", srun_can_enter(answer) ? answer : job);
    }
    return number.text;
}

static void add_own_step_options(command_line *line, uint32_t hosts) {
    command_line_add_all(line, (const char *[]){"--overlap", "--mpi=none",
                                                short_format("--nodes=%u", hosts).text,
                                                short_format("--ntasks=%u", hosts).text,
                                                "--cpu-bind=none", "--quiet", NULL});
    command_line_add(line, "--job-name=" OWN_STEP_NAME);
}

// srun would take the step's own variables for options.
static command_line on_step_hosts(const struct launch *launch) {
    const char *job = getenv("SLURM_JOB_ID"), *hosts = getenv("SLURM_STEP_NODELIST");
    command_line line = {0};
    if (!job || !hosts || !launch->host_count)
        return line;
    command_line_add_all(&line, (const char *[]){"/usr/bin/env", "-i", NULL});
    for (char **entry = environ; *entry; entry++)
        if (text_among(*entry, "PATH=* LD_LIBRARY_PATH=* SLURM_CONF*"))
            command_line_add(&line, *entry);
    command_line_add(&line, "srun");
    add_own_step_options(&line, launch->host_count);
    command_line_add_all(
        &line, (const char *[]){"--ntasks-per-node=1", "--jobid", job, "--nodelist", hosts, NULL});
    return line;
}

static void add_srun_options(command_line *line, const char *job, const char *host, bool terminal) {
    add_own_step_options(line, 1);
    if (srun_can_enter(job))
        command_line_add(line, short_format("--jobid=%s", number_for_srun(job)).text);
    command_line_add(line, short_format("--nodelist=%s", host).text);
    if (terminal)
        command_line_add(line, "--pty");
}

const struct scheduler_driver slurm_driver = {
    .program = "squeue",
    .list = list,
    .step_of = step_of,
    .hosts = hosts,
    .cancel = cancel,
    .end_time_variable = "SLURM_JOB_END_TIME", // from Slurm 23.02
    .end_time = end_time,
    .clock = controller_clock,
    .shell = "srun",
    .on_step_hosts = on_step_hosts,
    .shell_can_enter = srun_can_enter,
    .add_shell_options = add_srun_options,
};
