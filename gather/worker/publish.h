// What becomes of a merged report: it is dropped, or judged, stored and printed, or handed over.
#pragma once

#include "gather/worker/collect.h"
#include "tree-merge/storage/report_dir.h"

struct publisher {
    const struct work *work;
    struct report_dir dir;
    int job_stderr; // or -1
    bool replied;   // to atp-dump
    nanos progress_told_at;
};

// Takes hold of the job's standard error now, while its ranks are there, if this host may print.
void publisher_init(struct publisher *publisher, const struct work *work);
void publisher_release(struct publisher *publisher);

// These serve a collection whose context is a publisher.
void publish_parts(struct collection *collection, struct result *result);
void publish_cores(struct collection *collection, struct result *result);
void publish_progress(struct collection *collection, uint32_t ranks);

// On the host where atp-dump waits: passes on the reply that another host has collected.
void publish_relay(struct collection *collection);

// For a part that is in no report, as far as this host knows.
void publish_uncollected_part(struct publisher *publisher, struct report *part,
                              const struct result *result);
