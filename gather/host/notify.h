// How an agent's requests reach the other hosts, and theirs reach it: through the job's directory
// and, where hosts share none, through PMIx.
//
// The first host lists the job in its directory. Another host that sees that file shares the
// directory, and a few of them acknowledge it there. A host that has no such sign soon after
// MPI_Init listens through PMIx as well; under Slurm, only when it is summoned (summons.h). Those
// few are the first host's deputies, and list the job if it no longer does.
#pragma once

#include "gather/host/local_ranks.h"
#include "gather/policy/route.h"
#include "gather/transport/kvs_pmix.h"

struct notifier {
    const struct settings *settings;
    const struct local_ranks *ranks;
    uint32_t next;      // the number of the next request
    bool has_caught_up; // with the requests from before this agent's start
    bool has_sent;

    struct job_dir dir;
    enum sharing sharing;
    bool listed; // this agent has listed the job
    bool acknowledged;
    nanos listed_at;      // or, on a deputy, when it last found that done
    nanos unlisted_since; // a deputy has not found the job's file since then; or 0
    nanos next_deputy_check;
    enum phase listed_phase;

    struct kvs_pmix *pmix; // NULL until it is needed
    struct kvs *listening; // set while requests may come through PMIx
    uint32_t summoned_for; // a request that is to come that way,
    nanos summoned_until;  // but not later than this

    // Kept up to date by the owner.
    bool job_is_ending; // a question through PMIx could now hang the launcher
    bool job_is_over;   // the first host has said so
};

void notify_open(struct notifier *notifier, const struct settings *settings, const char *state_dir,
                 const struct local_ranks *ranks);
// Removes the job's directory if that falls to this host, once the others have had time to read it.
void notify_close(struct notifier *notifier);

// The job has been started again. The requests that were sent before are not about these ranks.
void notify_restart(struct notifier *notifier);

// Keeps the job listed, and finds out whether the directory is shared.
void notify_tend(struct notifier *notifier);

bool notify_is_deputy(const struct notifier *notifier);
struct connectivity notify_connectivity(const struct notifier *notifier);
// The job as atp-dump is told of it.
void notify_describe_job(const struct notifier *notifier, struct buffer *out);

// Looks for the next request. Without `poll`, it only takes answers that PMIx has already given.
bool notify_receive(struct notifier *notifier, bool poll, struct request *request);
// Whether a later request has come that interrupts the one being served. The agent asks the
// directory. Its worker asks PMIx, whose socket is then the worker's.
bool notify_directory_interrupts(const struct notifier *notifier, const struct request *current);
bool notify_pmix_interrupts(const struct notifier *notifier, const struct request *current,
                            bool poll);
// Gives `request` the next number and sends it, or replaces it with one that another host sent
// first. Returns whether it is still ours.
bool notify_send(struct notifier *notifier, struct request *request);

// Has this host listen through PMIx until it has served that request, if it does not anyway.
void notify_take_summons(struct notifier *notifier, uint32_t number);
bool notify_is_summoned(const struct notifier *notifier);
// Before a request's route is chosen: connects for it, if it has no other way.
void notify_prepare_to_send(struct notifier *notifier, const struct request *request);
// Between requests: ends a connection that could harm the job, and is not needed any more.
void notify_hang_up(struct notifier *notifier);

// Starts the helper process, so that a worker can connect through it.
void notify_prepare_pmix(struct notifier *notifier);
// Has it connect now, if the host may, while the caller does something else.
void notify_connect_pmix_early(struct notifier *notifier);
// NULL if the host's lowest rank is not between MPI_Init and the end of MPI_Finalize.
struct kvs *notify_connect_pmix(struct notifier *notifier, nanos deadline);
