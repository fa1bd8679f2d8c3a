// The debuggers of several ranks, which work on each command side by side.
#pragma once

#include "debugger-glue/client/mi_session.h"

struct gdb_group {
    const struct debugged_job *job;
    ARRAY(struct mi_session) members; // by rising rank
    bool is_interactive;              // a person is watching, and is told what takes long
};

// Attaches to every target. Afterwards a member without a process has the reason as its answer.
// From here on SIGINT only interrupts the group's work. Returns false if it has done so.
bool gdb_group_start(struct gdb_group *group, const struct debugged_job *job,
                     const target_list *targets);
// Detaches from all.
void gdb_group_release(struct gdb_group *group);

// `rank` must be one of the group's.
struct mi_session *gdb_group_member(const struct gdb_group *group, uint32_t rank);
// The ranks that can take commands. The caller releases the set.
rankset *gdb_group_ranks(const struct gdb_group *group);

// Whether SIGINT has come since this was last asked.
bool gdb_group_take_interrupt(void);

struct gdb_wait_options {
    bool until_first; // interrupt the others when one has finished
    // Called when some ranks have had something to say for a while, and others still run.
    void (*show_so_far)(void *context);
    void *context;
};
// Returns when no member is busy. SIGINT interrupts them, and a later one gives up on those that
// ignore it.
void gdb_group_wait(struct gdb_group *group, struct gdb_wait_options options);
// Runs one command on some ranks and waits.
void gdb_group_run(struct gdb_group *group, const rankset *ranks, const char *command);
