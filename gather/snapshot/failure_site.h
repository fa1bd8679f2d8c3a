// What only the failing rank's host can find out about the place of a failure in the user's code.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "tree-merge/model/report.h"

// Gives the failure, which has its node, its source, message_site and call_offset. `trace` is the
// failing thread's, and `places` is as in struct last_words. Either may be NULL.
void failure_site_describe(const struct tree *tree, struct rank_capture *rank,
                           const struct trace *trace, const char *places, struct failure *failure);
