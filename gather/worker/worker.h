// One host's work on one request, from capture to result. It runs in a process that the agent
// forks, so the idle agent stays small and a fault in libdw costs at most this host's part.
#pragma once

#include "gather/host/notify.h"
#include "gather/host/profile_process.h"
#include "gather/host/trace_writer.h"
#include "gather/policy/policy.h"

// What the worker and the agent tell each other, in memory that they share.
struct worker_status {
    _Atomic bool is_done; // but a thread that waits for the file server may keep it from ending
    _Atomic uint32_t must_stop; // a futex: the request has been interrupted
    bool uses_pmix; // it has begun to, so its death may leave half a message on that socket
    bool published; // the report has been stored and printed here, or is being handed to the client
    struct request_summary summary;
};

struct work {
    struct request request;
    bool sent_here;
    nanos began;
    nanos age;            // of the request by then
    int client;           // the socket of an atp-dump that waits here, or -1
    bool relays_request;  // other hosts may be able to get it only through PMIx
    bool without_symbols; // an earlier worker has died on this request

    struct notifier *notifier;
    const struct local_ranks *ranks;
    const struct settings *settings;
    const struct profile_process *profile; // that answers the request, or NULL
    const struct trace_writer *trace;
    const char *output_dir;
    struct worker_status *status;
};

// Returns false, perhaps before the deadline, if the request has been interrupted.
bool worker_wait(const struct work *work, nanos deadline);

// Returns by the end of the request's budget, unless the output directory hangs.
void worker_run(const struct work *work);
