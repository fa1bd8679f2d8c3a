// Some launchers kill a host's agent along with its last rank. A rank that is alone on its host and
// runs out of memory is then known to the others only from the agent's last request, from marks in
// the job's directory (protocol/host_file.h), or by its silence.
#pragma once

#include "gather/protocol/request.h"
#include "tree-merge/model/report.h"

// Which of the ranks whose parts have not come may be blamed for their silence.
enum silence {
    SILENCE_IS_NO_DEATH,
    SILENCE_IS_DEATH,  // the launcher is ending the job, and all other hosts have answered
    SILENCE_IF_MARKED, // all hosts were killed, and any may have been too late to answer
};

// Adds a failure for such ranks, if they are why the job ends. `request` may be NULL.
void lost_hosts_explain(const struct job_dir *dir, const struct request *request,
                        enum silence silence, const rankset *uncollected, struct report *report);
