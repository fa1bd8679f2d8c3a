// ATP_LOG: each of ATP's processes says what it does and why, in DIR/atp.HOST.log. Lines are
// appended whole, so the processes of a host share the file. No descriptor is kept.
#pragma once

#include <stdbool.h>

#include "common/error.h"

// Turns the log on, unless `directory` is NULL. `role` is a constant, such as "agent". Fails if the
// file cannot be written. Allocates nothing.
bool log_start(const char *directory, const char *role, struct error *error);
// These two say who writes the following lines.
void log_set_role(const char *role);
void log_set_job(const char *job_id);

// Writes a line of the pieces, which end with NULL. Keeps errno, and is async-signal-safe.
void log_pieces(const char *first, ...) __attribute__((sentinel));
// A piece for that. Async-signal-safe.
struct digits {
    char text[24];
};
struct digits log_number(long long number);

// Keeps errno and allocates nothing, but is not for signal handlers.
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
