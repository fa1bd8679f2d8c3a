// The ATP_* environment variables. One table drives parsing, atp-run's options and its help.
#pragma once

#include <stddef.h>

#include "common/clock.h"
#include "common/error.h"

struct settings {
    bool enabled;
    nanos max_analysis_time;
    unsigned ignored;                   // bit N stands for trigger N
    const char *output_dir, *state_dir; // NULL if unset
    unsigned fanout;
};

struct setting {
    const char *variable, *option, *argument, *help;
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
