// The exchange in one process's memory, for simulations. A value can be got as soon as it is put.
#pragma once

#include "gather/transport/kvs.h"

// What all hosts share. Starts as {0}, and must outlive their exchanges.
struct memory_store {
    ARRAY(struct memory_entry) entries;
    struct lookup by_key;
};
void memory_store_release(struct memory_store *store);

struct memory_exchange {
    struct exchange exchange;
    struct memory_store *store;
};

// It stands in for PMIx, and gives that as its transport. There is nothing to release.
void memory_exchange_init(struct memory_exchange *self, struct memory_store *store, uint32_t hosts,
                          uint32_t own_host);
