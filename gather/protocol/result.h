// The result closes a request: the collector sends it back to all hosts.
#pragma once

#include "common/clock.h"
#include "tree-merge/rankset/rankset.h"

#define RESULT_KEY "result"

struct result {
    rankset *uncollected; // the ranks whose hosts' parts are not in the report
    rankset *first;       // the ranks that failed first, which must also die first
    rankset *cores;       // the ranks that write a core now
    bool reported;        // false if the report was dropped
    bool certain;         // a deadlock was looked for, and is there
    bool kill;            // the job is to be ended
    nanos idle;           // as in the report
};

void result_encode(const struct result *result, struct buffer *out);
bool result_decode(const struct buffer *text, struct result *result);
void result_release(struct result *result);
