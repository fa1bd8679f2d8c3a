// What becomes of a gathered report: it is judged, stored and shown.
#pragma once

#include "gather/incident.h"
#include "tree-merge/store.h"

struct conclusion {
    const struct incident *incident;
    struct store store;
    int job_stderr; // or -1
};

// With `may_print`, takes hold of the job's standard error now, while its ranks are still there.
void conclusion_prepare(struct conclusion *conclusion, const struct incident *incident,
                        bool may_print);
void conclusion_release(struct conclusion *conclusion);

void conclusion_publish(struct conclusion *conclusion, struct report *report);
// For a part that is in no report, as far as this host knows.
void conclusion_leave_part(struct conclusion *conclusion, struct report *part);
