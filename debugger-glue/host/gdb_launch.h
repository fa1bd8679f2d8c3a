// Starts gdb on a rank of this host, or on a core file.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "common/subprocess.h"

struct gdb_launch {
    pid_t pid; // with its start time; 0 for a core
    uint64_t start;
    const char *core;
    const char *gdb;       // tried as it is, and then by its last part on this host's PATH
    const char *directory; // to work in, if this host has it
    bool machine;          // speak GDB/MI through the relay; the rest is for plain gdb
    const char *thread, *match;
    bool batch;
    command_line commands;
};

// Plain gdb replaces this process. With `machine` it returns true when gdb has ended.
bool gdb_launch_run(const struct gdb_launch *launch, struct error *error);

// Plain gdb calls back for these. They take its output and print the commands that it is to run.
void gdb_launch_choose_thread(const char *threads);
void gdb_launch_choose_frame(const char *stack);
