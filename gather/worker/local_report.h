// This host's part of a report.
#pragma once

#include "common/settings.h"
#include "gather/host/local_ranks.h"
#include "gather/protocol/request.h"
#include "tree-merge/model/report.h"

// Only which ranks are here, and for how long they have made no progress.
struct report *local_report_ranks(const struct local_ranks *ranks, const struct request *request);

// With their stacks, unless this host can tell that no report is due.
struct report *local_report_stacks(const struct local_ranks *ranks, const struct request *request,
                                   const struct settings *settings);
