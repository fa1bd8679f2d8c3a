// The arguments and the environment with which a core's process was started.
#pragma once

#include "gather/postmortem/core_file.h"

struct core_start {
    struct buffer text;                   // holds the strings
    ARRAY(char *) arguments, environment; // each ends with a NULL, which is counted
    bool is_whole; // otherwise the core lacks them, and there is only the start of the command line
};

void core_start_read(struct core_start *start, const struct core_file *core);
void core_start_release(struct core_start *start);
