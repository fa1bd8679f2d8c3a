// Every decision of an agent: what sets off which request, and what follows from each. It reads no
// clock, file or process, so tests and simulations can drive it. The event loop feeds it events and
// carries out the actions.
#pragma once

#include "gather/policy/deadlock_watch.h"
#include "gather/policy/job_state.h"
#include "gather/policy/route.h"
#include "gather/policy/watchdog.h"

// Starts with only `settings`.
struct policy {
    const struct settings *settings;
    struct job_state job;
    struct watchdog watchdog;
    struct deadlock_watch deadlock_watch;
    bool kill_pending;     // the ranks are killed once the job is not held
    nanos head_start_end;  // until then only the rank that failed first may die
    nanos sigterm_seen_at; // while ranks wait for an answer to it; else 0
    enum { HOSTS_UNPROBED, HOSTS_ALL_THERE, HOSTS_MISSING } sigterm_probe;
    unsigned pings; // of a job that is held before main
    bool profile_is_reported;
    bool has_looked_at_limit; // at the one that is near
};

// How things stand on this host.
struct host_status {
    size_t alive;                // ranks
    size_t waiting[EVENT_COUNT]; // for an answer to each event
    nanos idle;                  // since any rank made progress, or NOT_COUNTED
    nanos long_wait;             // the shortest that has outlasted deadlock_patience(), or 0
    enum sharing sharing;
    enum trigger failure;    // crash, abort or exit:
    bool has_failure;        // a rank waits for that to be reported
    bool failed_after_end;   // that rank is through MPI_Finalize
    bool has_lost_rank;      // one has vanished, and not by the launcher's doing
    bool may_miss_lost_host; // all is well here, and a rank that died elsewhere would take its
                             // agent along
    enum {
        LOST_NO_HOST,
        LOST_AGENT,
        LOST_HOST
    } lost_host;             // another has gone: all that is sure is
                             // that its agent has; or it is time to say that its ranks have too
    bool has_stalled;        // `idle` is much longer than the job's usual pauses
    bool is_first;           // it has rank 0
    bool is_deputy;          // of that host
    bool is_at_time_limit;   // of its scheduler
    bool nears_silent_limit; // that is seconds away, and no SIGTERM will tell of it
    bool is_held_at_start;   // before main
    bool has_profile;        // one is being taken, or kept
    bool profiler_is_broken; // it has died too often to be started again
};

// What came of a request.
struct request_summary {
    bool interrupted; // it gave way to another, and has no result
    bool reported, certain, kill;
    bool complete;                                             // every rank was accounted for
    nanos idle;                                                // of the whole job
    enum { FIRST_UNKNOWN, FIRST_ELSEWHERE, FIRST_HERE } first; // where the job failed first
    uint32_t first_rank;                                       // if that is here
};

struct policy_event {
    enum { HOST_OBSERVED, REQUEST_BEGAN, REQUEST_GOES_ON, REQUEST_FINISHED } kind;
    struct host_status host; // if observed between requests, or while one goes on

    const struct request *request;
    bool sent_here;
    bool is_first_host;
    nanos began;
    struct request_summary summary; // once it has finished
};

enum profiler_action {
    PROFILER_UNCHANGED,
    PROFILER_RUN,         // for the whole run, unless it does already
    PROFILER_START_TIMED, // for the request's duration
    PROFILER_PAUSE,       // a thread can have only one tracer
    PROFILER_RESUME,
    PROFILER_STOP_TIMED, // one for the whole run goes on
    PROFILER_STOP,
};

struct actions {
    bool sends; // a request of this kind:
    enum request_kind request;
    enum { RELEASE_NONE, RELEASE_FIRST, RELEASE_ALL } release; // failed ranks, so that they die
    bool kills;                                                // all ranks of this host
    bool interrupts;         // the request that goes on, so that a more urgent one can be sent
    bool forgets_lost_ranks; // they are no news
    bool forgets_lost_host;
    bool answers[EVENT_COUNT];
    enum {
        START_HOLD_UNCHANGED,
        START_HOLD_ANNOUNCE,        // say that the job is held before main
        START_HOLD_ANNOUNCE_PARTLY, // the same, but some hosts have not answered
        START_HOLD_END,
    } start_hold;
    enum profiler_action profiler;
};

// `now` is monotonic, and above 0.
struct actions policy_step(struct policy *policy, const struct policy_event *event, nanos now);

// The rank that failed first gets this long to die, so that the job ends with its status.
#define HEAD_START (500 * MILLISECOND)
// How long a host that cannot send its own request for a SIGTERM waits for the first host's.
#define SIGTERM_PATIENCE (500 * MILLISECOND)
// A deputy leaves the first host this much longer to look for a hang.
#define DEPUTY_PATIENCE (5 * SECOND)
// Hosts start one after another, so a job that is held before main is pinged up to this often.
enum { PING_LIMIT = 10 };
