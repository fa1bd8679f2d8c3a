// What a profile has seen of one rank. Its size does not grow with time.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "tree-merge/model/report.h"

// Starts as {0}.
struct rank_profile {
    ARRAY(struct stack_count {
        node_id end;
        uint64_t samples;
    })
    stacks;
    struct hash_index by_end;
    node_id last; // the end of the stack that was counted last, or ROOT

    // Memory in KiB. When the series is full, every second reading goes.
    struct memory_reading {
        uint64_t rss, size;
    } readings[4 * MEMORY_POINTS];
    uint32_t reading_count, thinning; // one in 2^thinning is kept
    uint64_t memory_reads, peak;

    struct timing *timing_before; // what the rank had timed for other profiles; or NULL
};

// Leaves out the calls that the rank has timed so far.
void rank_profile_start_now(struct rank_profile *profile, const struct target *target);

void rank_profile_count(struct rank_profile *profile, node_id end, uint64_t samples);

// Reads the rank's memory use. Call it at even intervals. Returns its virtual size in bytes.
uint64_t rank_profile_read_memory(struct rank_profile *profile, const struct target *target);

// Adds the rank's weights, measures and process. `moved` maps its nodes into the report's tree.
void rank_profile_report(const struct rank_profile *profile, struct rank_capture *rank,
                         const node_id *moved, struct report *report);

void rank_profile_release(struct rank_profile *profile);
