// How an agent reaches the other hosts: the job's directory, PMIx, and the request on both.
#pragma once

#include "common/settings.h"
#include "gather/host/local_ranks.h"
#include "gather/protocol/request.h"
#include "gather/transport/kvs_pmix.h"

// The first host lists the job in its directory. Another host that sees the job info shares the
// directory, and a few of them say so there. A host that has no such sign soon after MPI_Init
// listens through PMIx as well.
enum sharing { SHARING_UNKNOWN, SHARING_YES, SHARING_NO };

struct post {
    const struct settings *settings;
    const struct local_ranks *ranks_here;
    struct job_dir dir;
    enum sharing sharing;
    bool listed; // this agent is the first host's, and has listed the job
    bool saw_job_info;
    nanos listed_at;
    enum phase listed_phase;
    struct kvs_pmix *pmix; // NULL until it is needed
    struct kvs *listening; // set while requests may come through PMIx
    bool job_is_ending;    // a question through PMIx could now hang the launcher
    uint32_t next;         // the number of the next incident
    nanos started;         // wall clock
};

void post_open(struct post *post, const struct settings *settings, const char *state_dir,
               const struct local_ranks *ranks_here);
// Removes the job's directory if that falls to this host.
void post_close(struct post *post);

// Keeps the job info fresh and finds out whether the directory is shared.
void post_tend(struct post *post);

// Looks for the next request. Without `ask`, it only takes answers that PMIx has already given.
bool post_hear(struct post *post, bool ask, struct request *request);
// Opens the next incident with `request`, or replaces it with one that another host rang first.
// Returns whether it is still ours.
bool post_ring(struct post *post, struct request *request);

// Whether an incident after which the job may go on should use PMIx.
bool post_prefers_pmix(const struct post *post);

// Whether the first host has taken the job's directory away, having seen its ranks end.
bool post_is_closed(const struct post *post);
// Starts the link process, so that a worker can connect through it.
void post_prepare_pmix(struct post *post);
// NULL if the host's lowest rank is not between MPI_Init and the end of MPI_Finalize.
struct kvs *post_connect(struct post *post, nanos deadline);
