// Running a command on one of a job's hosts: through ATP_RSH if that is set, else through the
// scheduler if it has a way, else through ssh.
#pragma once

#include "common/subprocess.h"

// Whether `host`, with or without its domain, is the one that we run on.
bool remote_is_here(const char *host);

// The command that runs `words` on `host` with our standard streams, and with `terminal` on a
// terminal there. For this host it is `words` itself. `scheduler_job` is the job to enter, or "".
// Empty if `host` is no host name, as in a doctored report.
command_line remote_command(const char *host, const char *scheduler_job, bool terminal,
                            const char *const *words);
