// The lines that libatp prints when it cannot do its job. Each goes into the log as well. Printing
// never blocks for long, and raises no SIGPIPE or SIGXFSZ.
#pragma once

#include "common/error.h"
#include "signal-handler/libatp/link/obstacle.h"
#include "signal-handler/shm/fault.h"

// Only the first rank of a job that calls one of these prints. If the hosts share no state
// directory, it is the first on each host.
void warn_of_obstacle(const struct obstacle *obstacle);
void warn_of_log(const struct error *error);

// Says how this rank failed, and why there is no report of it. Async-signal-safe.
void warn_of_lost_report(const struct fault *fault, const struct obstacle *obstacle);

// Prints a line of the pieces, which end with NULL. Async-signal-safe.
void warn(const char *first, ...) __attribute__((sentinel));

// Writes to the log how this rank failed. Async-signal-safe.
void log_fault(const struct fault *fault);
