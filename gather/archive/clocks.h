// Finding each host's clock as an offset and a drift from the first host's. The job's own messages
// and collectives are the only evidence: each shows that one host's clock is at most so far ahead
// of another's. Where they leave it open, hosts are taken to have left MPI_Init together.
#pragma once

#include "gather/archive/trace.h"

// Sets the hosts' `offset` and `drift`. The messages must be matched.
void clocks_estimate(struct job_trace *trace);

static inline nanos clocks_convert(const struct traced_host *host, nanos time) {
    nanos elapsed = time - host->started;
    return elapsed + (nanos)(host->offset + host->drift * (double)elapsed);
}
