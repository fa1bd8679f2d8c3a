// The key-value store in one process's memory, for simulations. A value can be got as soon as it is
// put.
#pragma once

#include "gather/transport/kvs.h"

// What all hosts share. Starts as {0}, and must outlive their exchanges.
struct memory_store {
    ARRAY(struct memory_entry) entries;
    struct hash_index by_key;
};
void memory_store_release(struct memory_store *store);

struct kvs_memory {
    struct kvs kvs;
    struct memory_store *store;
};

// It stands in for PMIx, and gives that as its transport. There is nothing to release.
void kvs_memory_init(struct kvs_memory *self, struct memory_store *store, uint32_t hosts,
                     uint32_t own_host);
