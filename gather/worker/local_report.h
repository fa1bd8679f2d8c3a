// This host's part of a report.
#pragma once

#include "gather/worker/worker.h"

// Only which ranks are here, and for how long they have made no progress.
struct report *local_report_ranks(const struct local_ranks *ranks, const struct request *request);

// With their stacks, unless this host can tell that no report is due.
struct report *local_report_stacks(const struct work *work);
