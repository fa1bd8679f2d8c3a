// A request asks the agents of all hosts to do one thing. A job's requests are numbered from 1, and
// every agent serves them in that order. docs/architecture.md explains the kinds.
#pragma once

#include "common/clock.h"
#include "common/trigger.h"
#include "gather/protocol/job_dir.h"
#include "tree-merge/rankset/rankset.h"

enum request_kind {
    REQUEST_CRASH,
    REQUEST_ABORT,
    REQUEST_EXIT,
    REQUEST_KILLED,
    REQUEST_HOST_LOST,
    REQUEST_LAST_STACKS,
    REQUEST_SIGTERM_PROBE,
    REQUEST_SIGTERM,
    REQUEST_SIGTERM_IF_STALLED,
    REQUEST_TIME_LIMIT,
    REQUEST_SUPPRESS_FAILURE,
    REQUEST_SUPPRESS_SIGTERM,
    REQUEST_HANG_PROBE,
    REQUEST_HANG,
    REQUEST_DEADLOCK_PROBE,
    REQUEST_DEADLOCK,
    REQUEST_DUMP,
    REQUEST_SNAPSHOT,
    REQUEST_PROFILE_START,
    REQUEST_PROFILE_FETCH,
    REQUEST_PROFILE_END,
    REQUEST_PROFILE_AT_FAILURE,
    REQUEST_PROFILE_AT_SIGTERM,
    REQUEST_PROFILE_AT_LIMIT,
    REQUEST_CANCEL,
    REQUEST_PING,
    REQUEST_RELEASE,
    REQUEST_OVER,
    REQUEST_KIND_COUNT
};

// What each host contributes.
enum request_part {
    PART_NONE,   // nothing: hosts only take note
    PART_RANKS,  // which ranks it has, and for how long they have made no progress
    PART_STACKS, // that, with the stacks, failures and MPI records
    PART_PROFILE,
};

// What becomes of the merged parts.
enum request_delivery {
    DELIVER_NOTHING,   // the hosts only learn the result
    DELIVER_REPORT,    // it is stored, and its summary is printed in the job
    DELIVER_TO_CLIENT, // atp-dump gets it
    DELIVER_IF_KILLED, // they stay in the directory, for a report if the job is killed at once
};

// What is happening to the job meanwhile.
enum request_setting {
    WHILE_JOB_RUNS,   // it goes on afterwards, and must not be disturbed
    WHILE_RANK_WAITS, // a failed rank waits for the report, so the launcher knows nothing yet
    WHILE_JOB_ENDS,   // the launcher is ending it, and leaves little time
};

// Where the job stands afterwards.
enum request_effect {
    EFFECT_NONE,
    EFFECT_FAILED,
    EFFECT_TERMINATING,
    EFFECT_RELEASED,
    EFFECT_OVER
};

#define PROFILE_CUT_SHORT "The job has not reached its end, so this is its profile up to now."

struct request_type {
    const char *name;     // on the wire and in the log
    enum trigger trigger; // of its report
    enum request_part part;
    enum request_delivery delivery;
    enum request_setting setting;
    enum request_effect effect;
    const char *note;     // for its report; may be NULL
    unsigned samples;     // of each rank's stacks, unless atp-dump chooses
    bool only_if_stalled; // there is no report if any host's ranks are making progress
    bool only_if_certain; // nor is there unless some ranks can never go on
    bool only_waiting;    // ranks that compute or sleep are not looked at
    bool avoids_pmix;     // it comes up in healthy jobs, which are best left without a PMIx client
};
extern const struct request_type request_types[REQUEST_KIND_COUNT];

// How the parts travel.
enum route {
    ROUTE_DIRECTORY,      // the collector reads every host's part from the job's directory
    ROUTE_DIRECTORY_TREE, // up a tree of hosts, through that directory
    ROUTE_PMIX,           // up a tree of hosts, through the launcher's PMIx servers
    ROUTE_COUNT
};
extern const char *const route_names[ROUTE_COUNT];

struct request {
    enum request_kind kind;
    uint32_t number;
    uint64_t nonce; // tells it from all others, but for those of one run of atp-dump
    nanos time;     // wall clock
    nanos budget;   // from then until all is over
    enum route route;
    uint32_t collector; // the host of this rank merges the parts
    unsigned samples;
    nanos interval;   // between samples
    nanos duration;   // of a profile
    const char *lost; // ranks that have vanished from a sender that may not live to say more;
                      // interned or NULL

    // These come from atp-dump.
    bool kill;    // the job ends afterwards
    bool relayed; // it waits at the sending agent's socket, rather than watch the directory
    bool without_values;
    const char *cores; // the ranks that write one, and where; interned or NULL
    const char *core_directory;
    const char *counters; // the events that a profile counts; interned or NULL
};

static inline const struct request_type *request_type(const struct request *request) {
    return &request_types[request->kind];
}

// A request for now, with the defaults of its kind.
struct request request_make(enum request_kind kind, nanos budget);
// The request that withdraws one of atp-dump's.
struct request request_cancelling(const struct request *request);
// How long a host may be busy with its own part: sampling, and writing cores.
nanos request_own_work(const struct request *request);
// How much longer it may take to read variables; 0 if the request wants none.
nanos request_values_time(const struct request *request);

// `lost` as a set, which the caller releases.
rankset *request_lost_ranks(const struct request *request);

// Whether hosts drop `current` in the middle when they learn of `later`.
bool request_is_interrupted_by(const struct request *current, const struct request *later);

void request_encode(const struct request *request, struct buffer *out);
// Fails for a kind, route or version of the protocol that this build does not know.
bool request_decode(const struct buffer *text, struct request *request);

// "NAME.NUMBER": each request has files and PMIx keys of its own. It is itself under REQUEST_KEY.
struct short_string request_key(const char *name, uint32_t number);
#define REQUEST_KEY "request"

// Writes it into the directory. Fails if that cannot be done, or if its number is taken.
bool request_broadcast(const struct job_dir *dir, const struct request *request);
// The number after the highest in the directory.
uint32_t request_next_number(const struct job_dir *dir);
enum request_poll { POLL_NOTHING, POLL_FOUND, POLL_UNKNOWN };
enum request_poll request_poll(const struct job_dir *dir, uint32_t number, struct request *request);

// The file server sees at most 500 operations a second from a healthy job. The rest of them check
// that the job is still listed, and that the hosts' own files are still there.
enum { POLLS_PER_SECOND = 450 };
// How often a host polls: four times a second, unless the job would then exceed that.
nanos request_poll_interval(uint32_t hosts);
