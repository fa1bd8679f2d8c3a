// One host's work on one incident, from capture to outcome. It runs in a worker process that the
// agent forks, so the idle agent stays small and a fault in libdw costs only this part.
#pragma once

#include "gather/host/notify.h"
#include "gather/host/profile_process.h"
#include "gather/protocol/request.h"

// What the worker tells the agent, in memory that they share.
struct incident_result {
    bool reported, kill;
    bool complete; // every rank was accounted for
    nanos idle;
    enum { FIRST_UNKNOWN, FIRST_ELSEWHERE, FIRST_HERE } first; // where the job failed first
    uint32_t first_rank; // the lowest of those failures, if here
};

struct incident {
    struct request request;
    bool rang; // this host did
    struct post *post;
    struct local_ranks *ranks_here;
    const char *output_dir;
    int client; // atp-dump's socket, or -1
    struct incident_result *result;
    const struct profile_process *profile_process;
};

// Returns by the end of the request's budget, unless a file system hangs.
void incident_run(struct incident *incident);
