// Getting a report of a running job.
#pragma once

#include "gather/dump/job_list.h"
#include "gather/protocol/request.h"
#include "tree-merge/model/report.h"

struct agents_answer {
    struct report *report; // NULL if there is none, and then `error` says why
    bool interrupted;      // by the job's failure or end, so its ranks are better left alone
};
// Has the job's agents answer `request`. If a signal ends atp-dump meanwhile, that is cancelled.
struct agents_answer ask_agents(const struct running_job *job, const char *state_dir,
                                struct request request, struct error *error);

// Does the same without agents: finds the ranks from the launcher, and runs a snapshot on each
// host that `report` lacks. What it finds is merged in, and what went wrong is noted there.
bool ask_hosts(const struct running_job *job, const struct request *request, struct report *report,
               struct error *error);

// Shows a line on a terminal, once the wait is long enough to notice. NULL removes it.
void ask_show_progress(const char *line);
