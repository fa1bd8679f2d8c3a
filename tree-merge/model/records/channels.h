// A channel is all messages from one rank to another. Each end has a counter for it, and once both
// are in one report the two are reconciled: what is left between them takes their place.
#pragma once

#include "tree-merge/model/records/comm_records.h"

// For a list whose equal records are joined. Nothing is known of a channel with an `inexact` end.
void channels_reconcile(record_list *records, const rankset *recorded, const rankset *inexact);

// Drops the counters between `recorded` ranks from record `from` on, since another report has
// reconciled them.
void channels_drop_reconciled(record_list *records, size_t from, const rankset *recorded);

// Cuts the oldest entries off the senders' logs, until these have about `limit` in all.
void channels_shorten_logs(record_list *records, size_t limit);
