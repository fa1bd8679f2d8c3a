// Printing where the user looks: on the job's standard error. An agent keeps no descriptor for it,
// since holding one delays the job's end.
#pragma once

#include "gather/host/local_ranks.h"

// A descriptor for it, or -1. A launcher that is `ending` the job may no longer forward its ranks'
// output, so then its own is preferred.
int job_stderr_borrow(const struct local_ranks *ranks, bool ending);
// Does nothing for -1, and gives up on a reader that does not read.
void job_stderr_write(int job_stderr, const struct buffer *text);

// Borrows it for one message, which starts with "ATP: " and also goes to the log.
void job_stderr_say(const struct local_ranks *ranks, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// The same on the launcher's own standard error, for one that forwards nothing any more.
void job_stderr_say_for_launcher(pid_t launcher, const char *message);
