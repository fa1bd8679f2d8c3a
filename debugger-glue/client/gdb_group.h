// The debuggers of several ranks, which work on each command side by side.
#pragma once

#include "debugger-glue/gdb/mi_session.h"

struct team {
    const struct job *job;
    ARRAY(struct debugger) members; // by rising rank
    bool talkative;                 // a person is watching, and is told what takes long
};

// Attaches to every subject. Afterwards a member without a process has the reason as its answer.
// From here on SIGINT only interrupts the team's work. Returns false if it has done so.
bool team_start(struct team *team, const struct job *job, const subject_list *subjects);
// Detaches from all.
void team_release(struct team *team);

// `rank` must be one of the team's.
struct debugger *team_member(const struct team *team, uint32_t rank);
// The ranks that can take commands. The caller releases the set.
rankset *team_ranks(const struct team *team);

// Whether SIGINT has come since this was last asked.
bool team_take_interrupt(void);

struct team_watch {
    bool until_first; // interrupt the others when one has finished
    // Called when some ranks have had something to say for a while, and others still run.
    void (*show_so_far)(void *context);
    void *context;
};
// Returns when no member is busy. SIGINT interrupts them, and a later one gives up on those that
// ignore it.
void team_wait(struct team *team, struct team_watch watch);
// Runs one command on some ranks and waits.
void team_run(struct team *team, const rankset *ranks, const char *command);
