// The ATP_* environment variables. One table drives parsing, atp-run's options and its help.
#pragma once

#include <stddef.h>

#include "common/clock.h"
#include "common/error.h"

#define HANG_TIMEOUT_AUTO ((nanos)-1) // only a certain deadlock is reported
enum hang_action { HANG_ABORT, HANG_CONTINUE, HANG_HOLD };
enum on_sigterm { SIGTERM_IF_STALLED, SIGTERM_ALWAYS, SIGTERM_NEVER }; // when to report

struct settings {
    bool enabled, record, values, hold_at_start, profile, trace, report_status;
    nanos max_analysis_time, hold_time;
    nanos hang_timeout; // 0 if off, or HANG_TIMEOUT_AUTO
    enum hang_action hang_action;
    enum on_sigterm on_sigterm;
    unsigned ignored;                                              // bit N stands for trigger N
    const char *output_dir, *state_dir, *core_dir, *log_dir, *rsh; // NULL if unset
    const char *job_key;  // likewise; launch.h reads the variable
    const char *counters; // the names of events, or NULL
    unsigned max_cores;
    uint64_t max_core_size, max_trace_size;
    unsigned fanout;
};

struct setting {
    const char *variable, *option;
    const char *argument; // NULL for a switch, whose option alone sets it to 1
    const char *help;
    bool (*parse)(const char *text, void *field, struct error *error);
    size_t offset;
};

// Ends with a NULL variable.
extern const struct setting setting_table[];

// Reads the environment; an empty variable counts as unset. A bad value leaves the default, and
// the first one is described in `error`. Allocates nothing.
bool settings_read(struct settings *settings, struct error *error);

// Absolute paths, with the defaults filled in. The caller frees them.
char *settings_state_dir(const struct settings *settings);
char *settings_output_dir(const struct settings *settings);
