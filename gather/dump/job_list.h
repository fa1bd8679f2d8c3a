// The user's running jobs, with or without ATP, and the names by which they go.
#pragma once

#include <stdio.h>

#include "gather/protocol/job_info.h"

struct running_job {
    struct job_info job_info; // for a job without ATP, what is known of it; sizes may be 0
    enum {
        JOB_AGENTLESS, // started without ATP
        JOB_LISTED,    // has agents on other hosts, and was found in the state directory
        JOB_LOCAL,     // has an agent on this host
    } reach;
};
typedef ARRAY(struct running_job) job_list;

// All of them. Entries of dead jobs are cleared from the state directory on the way.
job_list jobs_find(const char *state_dir);

// The job that `name` stands for; with NULL, the only one. Otherwise prints an error with
// the candidates, and returns false.
bool jobs_choose(const char *state_dir, const char *name, struct running_job *job);

// One line for each, under a heading.
void jobs_print(job_list jobs, FILE *out);

// The job's launcher, if it runs on this host; else 0.
pid_t job_launcher(const struct running_job *job);

// Connects to the job's agent on this host. Returns a socket or -1.
int job_connect(uint64_t key);

// Only for a job that has agents.
bool job_is_running(const struct running_job *job, const char *state_dir);
