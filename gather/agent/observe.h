// Gathers what the policy needs to know of this host.
#pragma once

#include "gather/agent/profiling.h"
#include "gather/host/notify.h"

struct host_status observe_host(const struct local_ranks *ranks, const struct notifier *notifier,
                                const struct profiling *profiling);
