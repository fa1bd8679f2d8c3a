// What makes a host ring the request, and which request it rings.
#pragma once

#include "gather/agent/job_state.h"
#include "gather/agent/watchdog.h"
#include "gather/launcher/time_limit.h"

struct alarms {
    const struct settings *settings;
    struct local_ranks *ranks_here;
    struct post *post;
    struct aftermath aftermath;
    struct watchdog watchdog;
    struct time_limit time_limit;
    struct profile_process profile_process;
    bool profile_is_over;
    nanos terminated_at;
    unsigned roll_calls; // of ranks that are parked before main
};

// Returns true, with the request, if something on this host calls for an incident.
bool alarms_check(struct alarms *alarms, struct request *request);

// Completes the request of atp-dump's request.
void alarms_adopt(const struct alarms *alarms, struct request *request);

// Before an incident's worker starts.
void alarms_open(struct alarms *alarms, const struct request *request);

// Acts on an incident that is over, whoever rang for it.
void alarms_settle(struct alarms *alarms, const struct incident *incident);
