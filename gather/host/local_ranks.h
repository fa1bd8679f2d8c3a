// The ranks of this host that have joined the agent.
#pragma once

#include "common/ancestry.h"
#include "common/proc.h"
#include "gather/host/cgroup.h"
#include "gather/inspect/rank_capture.h"
#include "tree-merge/rankset/rankset.h"

struct local_rank {
    struct target target;
    const char *command;
    int pidfd; // or -1
    bool gone;
    bool dealt_with; // its failure or loss has had its request, or needs none
    enum phase phase;
    nanos phase_since;
    nanos vanished;      // the wall clock when it was found gone from MPI without a word, or 0
    bool vanished_alone; // another rank here was not being killed at the time, or there is none
    bool out_of_memory;  // the kernel had just killed in its cgroup for that
    bool has_status;     // how it ended could be seen
    int status;          // as from wait()

    // Kept by progress.h.
    uint64_t progress, failed_polls;
    nanos progress_at, polled_at;

    // Kept by long_waits.h; 0 if it does not wait.
    nanos waiting_since;

    // Kept by memory_monitor.h.
    uint64_t rss, size; // in KiB
    struct cgroup cgroup;
    uint64_t oom_kills[2]; // its count, at the last two readings

    // Kept by stuck_handler.h.
    nanos handlers_checked_at;
    bool deadlocked; // in the application's handler for a fault, so it will not die by itself
};

struct local_ranks {
    ARRAY(struct local_rank) list; // by rank
    struct launch launch;          // of the first to join
    struct starter starter;        // of that one
    bool is_restarted;             // these ranks have replaced others; the owner clears it
    struct job_run run;            // of the lowest
    bool has_refused;              // a second process came for some rank
    nanos started;                 // wall clock
    struct progress_monitor {
        nanos read_at;
        nanos longest_gaps[3]; // between two signs of progress, longest first
        bool frozen;           // all ranks are stopped
    } progress;
    nanos waits_read_at;
    struct memory_monitor {
        size_t next_rank;
        nanos oom_read_at;
    } memory;
};

static inline struct rank_status local_rank_status(const struct local_rank *rank) {
    return shm_status(rank->target.shm);
}

// There is one from the first that joins. A rank that has gone keeps its place.
static inline const struct local_rank *local_ranks_lowest(const struct local_ranks *ranks) {
    return &ranks->list.items[0];
}

// Takes the shared memory that process `pid` sent. A process that turns out not to be a rank is
// told so.
bool local_ranks_admit(struct local_ranks *ranks, pid_t pid, int shm_descriptor,
                       struct error *error);
// Notes who has gone, and returns whether any has changed phase. `ended` is a pidfd that became
// readable, or -1.
bool local_ranks_refresh(struct local_ranks *ranks, int ended);

size_t local_ranks_alive(const struct local_ranks *ranks);
bool local_ranks_has(const struct local_ranks *ranks, uint32_t rank);
// Whether all ranks of the job are on this host.
bool local_ranks_is_whole_job(const struct local_ranks *ranks);
// Unless the launcher numbers the hosts, an estimate from how many ranks are here.
uint32_t local_ranks_job_hosts(const struct local_ranks *ranks);

// Whether all ranks here have ended, but their launcher may yet start the job again. Nothing in
// the ranks' environment tells one attempt from the next on all hosts alike. So the attempts are
// one job with one directory, and its agents stay from one to the next.
bool local_ranks_may_return(const struct local_ranks *ranks);

// A rank that waits for its failure to be reported, or NULL.
const struct local_rank *local_ranks_failing(const struct local_ranks *ranks);
// Lets those ranks die, or `only` one.
enum { ALL_RANKS = RANK_LIMIT };
void local_ranks_release_failing(struct local_ranks *ranks, uint32_t only);

// Whether the rank has vanished, other than by the launcher's doing.
bool local_rank_is_lost(const struct local_ranks *ranks, const struct local_rank *rank);

// Whether there is one whose loss has not had its request.
bool local_ranks_has_lost(const struct local_ranks *ranks);

// Opens the users' own programs and libraries, so that they can still be read if they are rebuilt
// or deleted. Returns false while the job is too young to be worth it.
bool local_ranks_hold_binaries(const struct local_ranks *ranks);

// Sends SIGKILL to every rank that is still there, and to a launcher on this host that then hangs.
void local_ranks_kill(const struct local_ranks *ranks);
