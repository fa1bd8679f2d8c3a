// Some launchers kill a host's agent along with its last rank. A rank that is alone on its host and
// runs out of memory is then known to the other hosts only from the agent's last request, or by its
// silence.
#pragma once

#include "gather/worker/collect.h"

// On the collector: adds a failure for such ranks, if they are why the job ends. `uncollected` are
// the ranks whose parts have not come.
void lost_hosts_explain(const struct collection *collection, const rankset *uncollected,
                        struct report *report);
