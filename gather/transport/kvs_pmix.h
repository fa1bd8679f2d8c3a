// The key-value store through the launcher's PMIx servers. It talks to a helper process
// (pmix_helper.h), which an agent shares with its workers, one at a time.
#pragma once

#include "gather/transport/kvs.h"

struct kvs_pmix;
struct target;

// Starts a helper for this rank, which must be the host's lowest. It does not connect yet.
// `finalizes` is the launcher's trait.
struct kvs_pmix *kvs_pmix_start(const struct target *rank, bool finalizes);
// Connects, if that has not happened. Only after the rank's MPI_Init: earlier makes that fail.
// Returns NULL if PMIx cannot be used, or has not answered by the deadline.
struct kvs *kvs_pmix_connect(struct kvs_pmix *self, nanos deadline);

// Readable when answers have come; -1 once the helper is lost.
int kvs_pmix_descriptor(const struct kvs_pmix *self);
// Forgets the questions that are open, whose answers another process may have taken.
void kvs_pmix_reset(struct kvs_pmix *self);
// Has the helper disconnect and end, unless its rank has come to MPI_Finalize, and frees the store.
void kvs_pmix_hang_up(struct kvs_pmix **self);
// Stops using the helper, which may have been left in the middle of a message.
void kvs_pmix_abandon(struct kvs_pmix *self);
