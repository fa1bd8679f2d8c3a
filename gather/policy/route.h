// The one place that chooses how a request's parts travel, who collects them, and how long that may
// take. Pure.
#pragma once

#include "common/settings.h"
#include "gather/protocol/request.h"
#include "signal-handler/shm/rank_state.h"

// Whether the other hosts see this host's job directory.
enum sharing { SHARING_UNKNOWN, SHARING_YES, SHARING_NO };

// What a host knows of its ways to the others.
struct connectivity {
    const struct launch *launch;
    uint32_t hosts; // may be an estimate
    bool is_whole_job;
    uint32_t lowest_rank;
    uint32_t lowest_elsewhere; // the lowest rank of the other hosts
    bool is_deserted;          // no rank is left here
    enum phase phase;          // of that rank, as which PMIx is spoken; PHASE_ENDED if it is gone
    enum phase failing_phase;  // of a rank that waits for its failure to be reported
    bool failing_is_worker;    // that rank does without MPI
    bool awaits_profile;       // the lowest rank does, at the end of MPI_Finalize
    enum sharing sharing;
    bool listens_on_pmix; // since requests cannot come through the directory
    bool first_host_is_gone;
};

// Whether the host may connect to PMIx at some time in its ranks' lives.
bool route_offers_pmix(const struct connectivity *connectivity);

// Whether it may do so now. Connecting earlier makes MPI_Init fail.
bool route_can_connect(const struct connectivity *connectivity);

// Whether a connection could harm the job, so that it lasts only for a request.
bool route_connects_on_demand(const struct launch *launch);

// Whether the agent may be killed at any moment, so that other hosts must finish what it starts.
bool route_is_doomed(const struct connectivity *connectivity);

// Sets the request's route and collector, and shortens its budget if hosts are unlikely to answer.
void route_choose(struct request *request, const struct connectivity *connectivity,
                  const struct settings *settings);
