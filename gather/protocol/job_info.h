// How a running job describes itself: in a file of the state directory, and at an agent's socket.
// Every version of ATP reads every other's, so that atp-dump can at least find the job's ranks.
#pragma once

#include "gather/protocol/request.h"

#define JOB_INFO_FILE "job"

// The first host's agent rewrites it this often, which tells other hosts that the job lives. If it
// stops, a deputy does so about a third as often.
#define JOB_INFO_REFRESH (30 * SECOND)

enum { ANCESTOR_LIMIT = 2 };

// Strings are interned.
struct job_info {
    struct launch launch; // its ids, launcher and size
    const char *command;
    uint32_t hosts;
    bool hosts_known;    // otherwise they are estimated
    bool other_version;  // its agents speak another version of the protocol
    enum route route;    // for the request of an atp-dump on another host
    nanos started;       // wall clock
    const char *host;    // of the agent that speaks
    pid_t rank_pid;      // of its lowest rank, with
    uint64_t rank_start; // its start as in struct proc_stat
    const char *launcher_host;
    nanos launched; // by that host's wall clock, a time when it had started these; 0 if unknown
    pid_t launchers[ANCESTOR_LIMIT]; // there: mpirun, and what atp-run became; 0 if unused
};

void job_info_encode(const struct job_info *info, struct buffer *out);
bool job_info_decode(const struct buffer *text, struct job_info *info);
