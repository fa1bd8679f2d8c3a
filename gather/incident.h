// One host's work on one incident, from capture to outcome. It runs in a worker process that the
// agent forks, so the idle agent stays small and a fault in libdw costs only this part.
#pragma once

#include "gather/post.h"

struct incident {
    struct bell bell;
    bool rang; // this host did
    struct post *post;
    struct roster *roster;
    const char *output_dir;
};

// Returns by the end of the bell's budget, unless a file system hangs.
void incident_run(struct incident *incident);
