// From a rank's call sites to regions, by the binaries that it had mapped.
#pragma once

#include "gather/archive/trace.h"

// For one rank. Starts as {0}.
struct site_table {
    ARRAY(const struct code_block *) code; // with terminated paths
    ARRAY(struct known_site {
        uint64_t key;
        uint32_t region;
    })
    sites;
    struct hash_index by_key;
};

// `key` is a call_key().
uint32_t regions_find(struct job_trace *trace, struct site_table *table, uint64_t key);
void site_table_release(struct site_table *table);
