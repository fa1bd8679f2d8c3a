// The exchange through the launcher's PMIx servers. It talks to a link process (pmix_link.h),
// which an agent shares with its workers, one at a time.
#pragma once

#include "gather/transport/kvs.h"

struct pmix_exchange;

// Starts a link for this rank, which must be the host's lowest. It does not connect yet.
struct pmix_exchange *pmix_exchange_start(pid_t pid, uint64_t start);
// Connects, if that has not happened. Only after the rank's MPI_Init: earlier makes that fail.
// Returns NULL if PMIx cannot be used.
struct exchange *pmix_exchange_connect(struct pmix_exchange *self, nanos deadline);

// Readable when answers have come; -1 once the link is lost.
int pmix_exchange_descriptor(const struct pmix_exchange *self);
// Forgets the questions that are open, whose answers another process may have taken.
void pmix_exchange_reset(struct pmix_exchange *self);
// Stops using the link, which may have been left in the middle of a message.
void pmix_exchange_abandon(struct pmix_exchange *self);
