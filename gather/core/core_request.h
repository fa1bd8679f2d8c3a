// A host's share of a job's core files.
#pragma once

#include "common/settings.h"
#include "gather/inspect/rank_capture.h"
#include "gather/protocol/request.h"
#include "tree-merge/model/report.h"

struct core_plan {
    const rankset *ranks;
    const char *directory; // NULL if none could be made
    const char *job_id;
    uint64_t limit; // for each
    bool dying;     // then `ulimit -c` holds, and the kernel is kept from writing further cores
    nanos deadline;
};

// The process's `ulimit -c` in bytes.
uint64_t core_request_limit(pid_t pid);

// Writes the rank's core if it is ordered, and says in `part` how that went.
void core_request_write(const struct core_plan *plan, const struct target *target,
                        struct report *part);

// The same for the cores that atp-dump has asked for in `request`, if any.
void core_request_write_live(const struct request *request, const struct settings *settings,
                             const struct target *target, nanos deadline, struct report *part);

// Says which cores of a merged report are in `place`. `with_failures` is for a report that was
// collected only to write cores, so that each of its notes says why one is missing.
void core_request_describe(const struct report *report, const char *place, bool with_failures,
                           struct buffer *out);
