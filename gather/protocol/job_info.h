// How a running job describes itself: in a file of the state directory, and at an agent's socket.
#pragma once

#include "gather/host/local_ranks.h"
#include "gather/protocol/job_dir.h"

#define LISTING_FILE "job"

// The first host's agent rewrites it this often, which tells other hosts that the job lives.
#define LISTING_REFRESH (30 * SECOND)

enum { ANCESTOR_LIMIT = 2 };

// Strings are interned.
struct listing {
    struct launch launch; // its ids, launcher and size
    const char *command;
    uint32_t hosts;
    bool hosts_known; // otherwise they are estimated
    bool via_pmix;    // how a snapshot should be gathered
    nanos started;    // wall clock
    const char *host; // of the agent that speaks
    const char *launcher_host;
    pid_t launchers[ANCESTOR_LIMIT]; // there: mpirun, and what atp-run became; 0 if unused
};

void listing_describe(const struct roster *roster, struct buffer *out);
bool listing_publish(const struct job_dir *dir, const struct roster *roster);
bool listing_decode(const struct buffer *text, struct listing *listing);
