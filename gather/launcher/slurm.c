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

// One field of one job or step.
static char *squeue_field(const char *field, const char *id, nanos deadline) {
    struct short_string option = short_format("--%s=%s", strchr(id, '.') ? "steps" : "jobs", id);
    char *answer = squeue(field, (const char *[]){option.text, NULL}, deadline);
    answer[strcspn(answer, " \n")] = '\0';
    return answer;
}

// "[DAYS-][HOURS:]MINUTES:SECONDS"
static nanos read_elapsed(const char *text) {
    const char *dash = strchr(text, '-');
    nanos time = 0;
    duration_parse(dash ? dash + 1 : text, SECOND, &time, NULL);
    return time + (dash ? MIN(strtol(text, NULL, 10), MOST_DAYS) * DAY : 0);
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

// Reads "JOB.STEP|TASKS|ELAPSED|NAME". A step without ranks stands for its whole job.
static bool read_step(char *line, struct scheduler_entry *entry) {
    const char *id = strsep(&line, "|"), *tasks = strsep(&line, "|"), *elapsed = strsep(&line, "|");
    const char *name = line;
    int job_length = (int)strspn(id, "0123456789_+");
    if (!name || id[job_length] != '.')
        return false;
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

static void list(scheduler_entry_list *entries) {
    AUTO_FREE char *table = squeue_own_steps("%i|%A|%M|%j");
    scheduler_entry_list whole_jobs = {0};
    struct scheduler_entry entry;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        if (!read_step(line, &entry))
            continue;
        scheduler_entry_list *into = is_whole_job(&entry) ? &whole_jobs : entries;
        *ARRAY_ADD(*into) = entry;
    }
    ARRAY_EACH (job, whole_jobs)
        if (!has_job(entries, job->launch.scheduler_job))
            *ARRAY_ADD(*entries) = *job;
    free(whole_jobs.items);
}

static bool was_started_by(const char *step, pid_t srun) {
    static const char label[] = "SrunHost:Pid=";
    AUTO_FREE char *details = run((const char *[]){"scontrol", "show", "step", step, NULL});
    char *field = strstr(details, label);
    char *pid = field ? field + strlen(label) : NULL;
    const char *host = strsep(&pid, ":");
    return pid && strtol(pid, NULL, 10) == srun && remote_is_here(host);
}

static struct short_string step_of(pid_t srun) {
    AUTO_FREE char *steps = squeue_own_steps("%i");
    for (char *rest = steps, *step; (step = strsep(&rest, "\n")) && *step;)
        if (was_started_by(step, srun))
            return short_format("%s", step);
    return (struct short_string){""};
}

static char *hosts(const char *id) {
    AUTO_FREE char *ranges = squeue_field("%N", id, clock_now() + ANSWER_TIME);
    return *ranges ? run((const char *[]){"scontrol", "show", "hostnames", ranges, NULL})
                   : text_copy("");
}

static void cancel(const char *id) {
    free(run((const char *[]){"scancel", id, NULL}));
}

static char *end_time(const char *job, nanos deadline) {
    return squeue_field("%e", job, deadline);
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

static void add_srun_options(command_line *line, const char *job, const char *host, bool terminal) {
    command_line_add_all(line, (const char *[]){"--overlap", "--mpi=none", "--nodes=1",
                                                "--ntasks=1", "--cpu-bind=none", "--quiet", NULL});
    command_line_add(line, "--job-name=" OWN_STEP_NAME);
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
    .shell = "srun",
    .shell_can_enter = srun_can_enter,
    .add_shell_options = add_srun_options,
};
