// How a gathered report gets from an agent to the atp-dump that asked for it: over a socket if
// they share a host, and otherwise through the job's directory.
#pragma once

#include "gather/protocol/job_dir.h"

struct answer_way {
    int socket; // or -1
    const struct job_dir *dir;
    uint32_t incident;
};

// Through the directory, this waits a little for the answer to be taken: the job may end next.
void answer_give(struct answer_way way, const struct buffer *packed);
void answer_give_progress(struct answer_way way, uint32_t ranks);

// Waits briefly. Updates `*ranks` with the progress, and fills `packed` when the answer is there.
// Returns false if none can come any more.
bool answer_await(struct answer_way way, uint32_t *ranks, struct buffer *packed);
