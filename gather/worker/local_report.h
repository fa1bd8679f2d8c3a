// What this host has to say in an incident.
#pragma once

#include "common/settings.h"
#include "gather/host/local_ranks.h"
#include "gather/protocol/request.h"

// Only who is here, and for how long they have made no progress.
struct report *host_part_roll(const struct local_ranks *ranks_here, const struct request *request);

// With stacks, unless the request needs none or this host can tell that no report is due.
struct report *host_part_take(const struct local_ranks *ranks_here, const struct request *request,
                              const struct settings *settings);
