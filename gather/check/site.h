// Trying a site: runs the check's jobs under the user's launcher, and keeps what came of them.
#pragma once

#include "common/settings.h"
#include "gather/check/observation.h"
#include "gather/check/trial.h"

#define RANK_PROGRAM "atp-check-rank"

struct site {
    // Given by the caller.
    const char *atp_run;
    const char *wanted_library; // a path, "auto" or "none"
    char *const *launcher;      // its words
    struct settings settings;

    char *state_dir, *output_dir;
    struct trial healthy, crash, hang, sweep;
    observation_list started, finished; // the ranks of the healthy job
    char *library;                      // see TOPIC_LIBRARY
};

// A job is left out if an earlier one has shown that it cannot work.
void site_try(struct site *site);
void site_release(struct site *site);

// Tests on one rank, and how many ranks of a list pass one.
typedef bool rank_test(const struct observation *rank);
rank_test rank_lacks_atp, rank_lacks_mpi, rank_lacks_recorder;
size_t ranks_count(observation_list ranks, rank_test *test);

// Whether the healthy job ran to its end, on all its ranks.
bool site_runs_jobs(const struct site *site);
bool site_has_mpi(const struct site *site);
// Whether MPI_COMM_WORLD did not hold just the processes that were started.
bool site_splits_world(const struct site *site);
