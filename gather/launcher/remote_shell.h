// Running a command on one of a job's hosts, through ATP_RSH: by default ssh, or srun in Slurm.
#pragma once

#include <stdbool.h>

#include "common/memory.h"

// A command line. It owns its words, and a NULL follows the last.
typedef ARRAY(char *) command_line;
void command_line_add(command_line *line, const char *word);
void command_line_release(command_line *line);

// Whether `host`, with or without its domain, is the one that we run on.
bool remote_is_here(const char *host);

// The command that runs `words` on `host` with our standard streams, and with `terminal` on a
// terminal there. For this host it is `words` itself. `job_id` is as in a report, or NULL; it
// tells which Slurm job to enter. Empty if `host` is no host name, as in a doctored report.
command_line remote_command(const char *host, const char *job_id, bool terminal,
                            const char *const *words);
