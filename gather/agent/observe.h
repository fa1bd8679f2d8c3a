// Gathers what the policy needs to know of this host.
#pragma once

#include "gather/agent/profiling.h"
#include "gather/host/lifeline.h"

struct host_status observe_host(const struct local_ranks *ranks, const struct notifier *notifier,
                                const struct lifeline *lifeline, const struct profiling *profiling,
                                size_t terminated_wrappers);

// Whether Slurm will end these ranks without a SIGTERM to any process that has ATP.
bool observe_no_sigterm_will_come(const struct local_ranks *ranks);
