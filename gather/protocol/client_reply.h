// How a merged report gets from an agent to the atp-dump that asked for it: over a socket if they
// share a host, and otherwise through the job's directory.
#pragma once

#include "gather/protocol/job_dir.h"

#define REPLY_KEY "reply"

struct reply_path {
    int socket; // or -1
    const struct job_dir *dir;
    uint32_t number; // of the request
};

// Through the directory, this waits a little for the reply to be taken: the job may end next.
void reply_send(struct reply_path path, const struct buffer *packed);
// Says how many ranks have been heard from so far, or that no reply will come.
#define REPLY_INTERRUPTED UINT32_MAX
void reply_send_progress(struct reply_path path, uint32_t ranks);

// Waits briefly. Updates `*ranks` with the progress, and fills `packed` when the reply is there.
// Returns false if none can come any more.
bool reply_await(struct reply_path path, uint32_t *ranks, struct buffer *packed);
