// The ranks of this host that have joined the agent.
#pragma once

#include "common/proc.h"
#include "gather/inspect/rank_capture.h"
#include "signal-handler/shm/rank_shm.h"
#include "tree-merge/rankset/rankset.h"

struct local_rank {
    struct target target;
    const char *command;
    int watch; // see process_watch
    bool gone;
    bool dealt_with; // its failure has had its incident, or needs none
    enum phase phase;
    nanos phase_since;
    nanos vanished;      // the wall clock when it was found gone from MPI without a word, or 0
    bool vanished_alone; // another rank here was not being killed at the time, or there is none
    int fatal_signal;    // if that could be seen

    // Kept by pulse.h.
    uint64_t progress, failed_polls;
    nanos progress_at, polled_at;
    uint64_t rss, size; // in KiB

    // The fault that the application's handler was last seen working on.
    uint32_t handling_serial;
    nanos handling_since;
    bool deadlocked; // in that handler, so it will not die by itself
};

struct local_ranks {
    ARRAY(struct local_rank) locals; // by rank
    struct launch launch;            // of the first to join
    nanos started;                   // wall clock
    struct pulse {
        nanos taken_at;
        nanos pauses[3]; // the longest between two signs of progress, longest first
        size_t next_weighed;
        bool frozen;           // all ranks are stopped
        uint64_t oom_kills[2]; // the kernel's count, at the last two readings
        nanos oom_read_at;
    } pulse;
};

// Takes the shared memory that process `pid` sent. A process that turns out not to be a rank is
// told so.
void local_ranks_admit(struct local_ranks *ranks_here, pid_t pid, int shm_descriptor);
// Notes who has gone, and returns whether any has changed phase. `ended` is a watch that became
// readable, or -1.
bool local_ranks_refresh(struct local_ranks *ranks_here, int ended);

size_t local_ranks_alive(const struct local_ranks *ranks_here);
bool local_ranks_has(const struct local_ranks *ranks_here, uint32_t rank);
// Whether all ranks of the job are on this host.
bool local_ranks_is_whole_job(const struct local_ranks *ranks_here);
// An estimate, from how many ranks are here.
uint32_t local_ranks_job_hosts(const struct local_ranks *ranks_here);

// Whether the ranks were given a PMIx server, and have other hosts to reach through it.
bool local_ranks_offers_pmix(const struct local_ranks *ranks_here);
// The same, if the lowest rank is also between MPI_Init and the end of MPI_Finalize.
bool local_ranks_can_use_pmix(const struct local_ranks *ranks_here);

// Whether PMIx is better than a shared directory for a job that is to go on. Slurm kills a step
// whose PMIx client dies. Open MPI 5 may print a warning at the end of a job that had an extra
// client, which only a large job is worth.
bool local_ranks_prefers_pmix(const struct local_ranks *ranks_here);

// A member that waits for its failure to be reported, or NULL.
struct local_rank *local_ranks_failing(const struct local_ranks *ranks_here);
// Lets those members die, or `only` one rank.
enum { ALL_RANKS = RANK_LIMIT };
void local_ranks_release_failing(struct local_ranks *ranks_here, uint32_t only);

// Opens the users' own programs and libraries, so that they can still be read if they are rebuilt
// or deleted. Returns false while the job is too young to be worth it.
bool local_ranks_hold_binaries(const struct local_ranks *ranks_here);

// Sends a signal to every rank that is still there.
void local_ranks_signal(const struct local_ranks *ranks_here, int signal);

// A descriptor for the job's standard error, or -1. Holding it delays the job's end. A launcher
// that is `ending` the job may no longer forward its ranks' output, so then its own is preferred.
int local_ranks_borrow_stderr(const struct local_ranks *ranks_here, bool ending);
