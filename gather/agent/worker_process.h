// The agent's side of a worker: forking it, trying once more if it dies, and telling the user if a
// report is lost.
#pragma once

#include "gather/worker/worker.h"

struct worker_process {
    struct work work; // the owner fills in what is the same for all requests
    nanos deadline;
    pid_t pid; // 0 if none runs
};

// These return true once the request is finished, with its summary in `work.status`. The first
// takes over `client`, which may be -1.
bool worker_process_start(struct worker_process *worker, const struct request *request,
                          bool sent_here, int client);
// The process has ended with this status from wait().
bool worker_process_note_exit(struct worker_process *worker, int status);
// Kills one that has outlived its request's budget, or does not heed an interruption. One that
// is done but cannot end is not waited for.
bool worker_process_check_deadline(struct worker_process *worker);

// Has the worker drop its request.
void worker_process_interrupt(struct worker_process *worker);
bool worker_process_is_interrupted(const struct worker_process *worker);

// "died of SIGSEGV", for a status from wait().
struct short_string describe_death(int status);
// "could not be started: ...", for the errno of a fork.
struct short_string describe_failed_start(int cause);
