#include "gather/launcher/slurm.h"

#include <stdio.h>

#include "common/duration.h"
#include "gather/launcher/child.h"
#include "tree-merge/model/intern.h"

static char *list_steps(const char *format) {
    return child_output((const char *[]){"squeue", "-h", "-s", "-u",
                                         short_format("%u", getuid()).text, "-o", format, NULL});
}

// "[DAYS-][HOURS:]MINUTES:SECONDS"
static nanos read_elapsed(const char *text) {
    const char *dash = strchr(text, '-');
    nanos time = 0;
    duration_parse(dash ? dash + 1 : text, SECOND, &time, NULL);
    return time + (dash ? MIN(strtol(text, NULL, 10), 10000) * 86400 * SECOND : 0);
}

static bool has_job(job_info_list steps, const char *job) {
    ARRAY_EACH (step, steps)
        if (strcmp(step->launch.slurm_id, job) == 0)
            return true;
    return false;
}

// A line is "STEP|TASKS|ELAPSED|NAME".
static void add_step(job_info_list *steps, char *line, bool whole_jobs) {
    const char *id = strsep(&line, "|"), *tasks = strsep(&line, "|"), *elapsed = strsep(&line, "|");
    const char *dot = strchr(id, '.');
    if (!line || !dot || strspn(id, "0123456789_+") != (size_t)(dot - id))
        return;
    uint64_t number, size = 0;
    struct job_info step = {.launch.launcher = LAUNCHER_SLURM,
                            .command = intern(line),
                            .launcher_host = "",
                            .started = clock_wall() - read_elapsed(elapsed)};
    snprintf(step.launch.slurm_id, sizeof step.launch.slurm_id, "%.*s", (int)(dot - id), id);
    bool has_ranks = text_number(dot + 1, RANK_LIMIT, &number) && !launch_is_daemon(line) &&
                     strcmp(line, "atp") != 0;
    if (has_ranks == whole_jobs || (whole_jobs && has_job(*steps, step.launch.slurm_id)))
        return;
    snprintf(step.launch.id, sizeof step.launch.id, "%s", whole_jobs ? step.launch.slurm_id : id);
    if (has_ranks && text_number(tasks, RANK_LIMIT, &size))
        step.launch.size = size;
    *ARRAY_ADD(*steps) = step;
}

job_info_list slurm_list(void) {
    job_info_list steps = {0};
    AUTO_FREE char *table = list_steps("%i|%A|%M|%j");
    for (int whole_jobs = 0; whole_jobs < 2; whole_jobs++) {
        AUTO_FREE char *copy = text_copy(table);
        for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
            add_step(&steps, line, whole_jobs);
    }
    return steps;
}

struct short_string slurm_step_of(pid_t srun) {
    AUTO_FREE char *ids = list_steps("%i");
    for (char *rest = ids, *id; (id = strsep(&rest, "\n")) && *id;) {
        AUTO_FREE char *details =
            child_output((const char *[]){"scontrol", "show", "step", id, NULL});
        char *field = strstr(details, "SrunHost:Pid="),
             *host = field ? field + strlen("SrunHost:Pid=") : NULL;
        char *colon = host ? strchr(host, ':') : NULL;
        if (colon && strtol(colon + 1, NULL, 10) == srun && remote_is_here(strsep(&host, ":")))
            return short_format("%s", id);
    }
    return (struct short_string){""};
}

char *slurm_hosts(const char *id) {
    const char *option = strchr(id, '.') ? "--steps" : "--jobs";
    AUTO_FREE char *list = child_output(
        (const char *[]){"squeue", "-h", "-o", "%N", short_format("%s=%s", option, id).text, NULL});
    list[strcspn(list, " \n")] = '\0';
    return *list ? child_output((const char *[]){"scontrol", "show", "hostnames", list, NULL})
                 : text_copy("");
}
