// The request that opens an incident, and the outcome that closes it. A job's incidents are
// numbered from 1, and every agent takes them in that order.
#pragma once

#include "common/clock.h"
#include "gather/protocol/job_dir.h"
#include "tree-merge/model/report.h"

enum purpose {
    PURPOSE_REPORT,        // store a report, and print its summary in the job
    PURPOSE_ANSWER,        // give a report to atp-dump
    PURPOSE_PROBE,         // find out, without taking stacks, who is there and who makes progress
    PURPOSE_RELEASE,       // end a hold
    PURPOSE_SILENCE,       // the job is ending and wants no report; nothing is gathered
    PURPOSE_START_PROFILE, // for `duration`, with a look every `interval`
    PURPOSE_COUNT
};

struct request {
    enum purpose purpose;
    uint32_t number;
    uint64_t nonce; // tells this incident from any of another job with the same id
    enum trigger trigger;
    nanos time;         // wall clock
    nanos budget;       // from then until all is over
    bool via_pmix;      // hosts that can should use PMIx
    uint32_t collector; // the host of this rank writes the report
    unsigned samples;
    nanos interval, duration;
    bool if_stalled;   // there is no report if any host's ranks are getting on
    bool kill;         // the job ends afterwards
    bool by_agent;     // an agent rang for atp-dump, which otherwise watches the directory
    const char *cores; // the ranks that write one, and where; interned or NULL
    const char *core_directory;
};

enum { DEFAULT_SAMPLES = 3 }; // of a job that goes on

// A request for now, with the defaults of the trigger.
struct request request_make(enum trigger trigger, nanos budget);
// How long a host may be busy with its own part: sampling, and writing cores.
nanos request_own_work(const struct request *request);

void request_encode(const struct request *request, struct buffer *out);
bool request_decode(const struct buffer *text, struct request *request);

// Rings request->number in the directory. Fails if it cannot be written, or another was first.
bool request_ring(const struct job_dir *dir, const struct request *request);
bool request_hear(const struct job_dir *dir, uint32_t number, struct request *request);

// How often a host listens: four times a second, but so that the file server sees at most about
// 500 reads a second from the job.
nanos request_interval(uint32_t hosts);

struct outcome {
    rankset *uncollected; // the ranks whose hosts' parts are not in the report
    rankset *first;       // the ranks that failed first, which must also die first
    rankset *cores;       // the ranks that write a core now
    bool reported;        // false if the report was dropped
    bool kill;
    nanos idle; // as in the report
};
void outcome_encode(const struct outcome *outcome, struct buffer *out);
bool outcome_decode(const struct buffer *text, struct outcome *outcome);
void outcome_release(struct outcome *outcome);
