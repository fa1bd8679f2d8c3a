// The ranks of this host that have joined the agent.
#pragma once

#include "gather/sampler.h"

struct member {
    struct target target;
    const char *command;
    int watch; // see channel_watch_process
    bool gone;
    bool dealt_with; // its failure has had its incident, or needs none
    enum phase phase;
    nanos phase_since;

    // The fault that the application's handler was last seen working on.
    uint32_t handling_serial;
    nanos handling_since;
    bool deadlocked; // in that handler, so it will not die by itself
};

struct roster {
    ARRAY(struct member) members; // by rank
    struct launch launch;         // of the first to join
};

// Takes the slot that process `pid` sent. A process that turns out not to be a rank is told so.
void roster_admit(struct roster *roster, pid_t pid, int slot_descriptor);
// Notes who has gone or changed phase. `ended` is a watch that became readable, or -1.
void roster_refresh(struct roster *roster, int ended);

size_t roster_alive(const struct roster *roster);
bool roster_has(const struct roster *roster, uint32_t rank);
// Whether all ranks of the job are on this host.
bool roster_is_whole_job(const struct roster *roster);
// An estimate, from how many ranks are here.
uint32_t roster_job_hosts(const struct roster *roster);

// A member that waits for its failure to be reported, or NULL.
struct member *roster_failing(const struct roster *roster);
// Lets those members die.
void roster_release_failing(struct roster *roster);

// A descriptor for the job's standard error, or -1. Holding it delays the job's end.
int roster_borrow_stderr(const struct roster *roster);
