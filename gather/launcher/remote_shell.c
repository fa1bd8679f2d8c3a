#include "gather/launcher/remote_shell.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/files.h"
#include "common/proc.h"
#include "common/text.h"

void command_line_add(command_line *line, const char *word) {
    *ARRAY_ADD(*line) = text_copy(word);
    *ARRAY_ADD(*line) = NULL;
    line->count--;
}

void command_line_release(command_line *line) {
    ARRAY_EACH (word, *line)
        free(*word);
    free(line->items);
    *line = (command_line){0};
}

bool remote_is_here(const char *host) {
    size_t length = strlen(proc_host_name());
    return strncmp(host, proc_host_name(), length) == 0 && (!host[length] || host[length] == '.');
}

static bool is_host_name(const char *host) {
    for (const char *at = host; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == host || !strchr("-._:", *at)))
            return false;
    return *host != '\0';
}

// "4711" of "4711.0" or "4711.m123456". srun knows an array's task, 4711_3, by another number.
static struct short_string slurm_job_of(const char *job_id) {
    size_t length = job_id ? strspn(job_id, "0123456789_") : 0;
    struct short_string job = {""};
    if (length && job_id[length] == '.')
        job = short_format("%.*s", (int)length, job_id);
    FILE *answer = strchr(job.text, '_')
                       ? popen(short_format("squeue -h -o %%A -j %s", job.text).text, "r")
                       : NULL;
    if (answer && fgets(job.text, sizeof job.text, answer))
        job.text[strspn(job.text, "0123456789")] = '\0';
    if (answer)
        pclose(answer);
    return job;
}

static void add_shell(command_line *line, bool in_slurm) {
    const char *own = getenv("ATP_RSH");
    AUTO_FREE char *srun = in_slurm ? path_of_command("srun") : NULL;
    AUTO_FREE char *whole = own && *own ? path_of_command(own) : NULL; // a path may have spaces
    AUTO_FREE char *text = text_copy(own && own[strspn(own, " \t")] ? own
                                     : srun                         ? "srun"
                                                                    : "ssh -oBatchMode=yes");
    if (whole)
        command_line_add(line, own);
    for (char *rest = text, *word; !whole && (word = strsep(&rest, " \t"));)
        if (*word)
            command_line_add(line, word);
}

static void add_srun_options(command_line *line, const char *host, const char *job, bool terminal) {
    static const char *const options[] = {"--overlap",  "--mpi=none",      "--nodes=1",
                                          "--ntasks=1", "--cpu-bind=none", "--job-name=atp",
                                          "--quiet"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        command_line_add(line, options[i]);
    if (*job)
        command_line_add(line, short_format("--jobid=%s", job).text);
    command_line_add(line, short_format("--nodelist=%s", host).text);
    if (terminal)
        command_line_add(line, "--pty");
}

command_line remote_command(const char *host, const char *job_id, bool terminal,
                            const char *const *words) {
    command_line line = {0};
    if (!is_host_name(host))
        return line;
    bool through_shell = false;
    if (!remote_is_here(host)) {
        struct short_string job = slurm_job_of(job_id);
        add_shell(&line, job.text[0]);
        const char *name = line.count ? text_basename(line.items[0]) : "";
        through_shell = strcmp(name, "srun") != 0;
        if (!through_shell)
            add_srun_options(&line, host, job.text, terminal);
        else if (terminal && strcmp(name, "ssh") == 0)
            command_line_add(&line, "-t");
        if (through_shell)
            command_line_add(&line, host);
    }
    for (; *words; words++) {
        AUTO_FREE char *word = through_shell ? text_quote(*words) : text_copy(*words);
        command_line_add(&line, word);
    }
    return line;
}
