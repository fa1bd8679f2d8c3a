// What a profile has seen of one rank. Its size does not grow with time.
#pragma once

#include "gather/profile/time_split.h"

// One capture of a thread.
struct sighting {
    node_id end; // ROOT if there was none
    bool is_lead;
    // For the lead thread: whether it is in a parallel region, and the share of its team that
    // idles.
    bool is_in_region;
    double idle;
};

// Starts as {0}.
struct rank_profile {
    ARRAY(struct stack_count {
        node_id end;
        bool is_lead;
        uint64_t samples;
        uint64_t serial; // of `samples`
        double idle;     // the same in parallel regions, each counted by its sighting's `idle`
    })
    stacks;
    struct hash_index by_end;
    struct sighting last; // of the lead thread
    unsigned team;        // the size of the largest
    double cpus;          // its share of those that it may use; set for the report
    struct cpu_use cpu;

    // Memory in KiB. When the series is full, every second reading goes.
    struct memory_reading {
        uint64_t rss, size;
    } readings[4 * MEMORY_POINTS];
    uint32_t reading_count, thinning; // one in 2^thinning is kept
    uint64_t memory_reads, peak;

    struct timing_start *timing_before; // or NULL
};

// Leaves out the calls that the rank has timed so far.
void rank_profile_start_now(struct rank_profile *profile, const struct target *target);

void rank_profile_count(struct rank_profile *profile, struct sighting sighting, uint64_t samples);

// Reads the rank's memory use. Call it at even intervals. Returns its virtual size in bytes.
uint64_t rank_profile_read_memory(struct rank_profile *profile, const struct target *target);

// Adds the rank's weights, measures and process. Its lead thread's stacks are in the report's tree,
// where `moved` says; those of its other threads are in `others`.
struct time_split rank_profile_report(const struct rank_profile *profile, struct rank_capture *rank,
                                      const node_id *moved, const struct tree *others,
                                      struct report *report);

void rank_profile_release(struct rank_profile *profile);
