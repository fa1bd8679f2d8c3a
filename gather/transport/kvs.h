// The key-value store: a write-once key-value store through which agents talk. Hosts are numbered
// from 0, which holds rank 0, and each has keys of its own. Nothing here waits for another host.
#pragma once

#include "common/text.h"
#include "tree-merge/model/report.h"

struct kvs {
    const struct kvs_methods *methods;
    enum transport transport;
    uint32_t hosts, self;
};

struct kvs_methods {
    bool (*put)(struct kvs *kvs, const char *key, const struct buffer *value);
    // Gives the value if it has arrived. Otherwise, with `ask`, has it fetched for a later call.
    bool (*get)(struct kvs *kvs, uint32_t host, const char *key, bool ask, struct buffer *value);
};

static inline bool kvs_put(struct kvs *kvs, const char *key, const struct buffer *value) {
    return kvs->methods->put(kvs, key, value);
}

static inline bool kvs_get(struct kvs *kvs, uint32_t host, const char *key, struct buffer *value) {
    return kvs->methods->get(kvs, host, key, true, value);
}

// The tree that hosts form.
static inline uint32_t host_parent(uint32_t host, unsigned fanout) {
    return (host - 1) / fanout;
}

static inline uint64_t host_first_child(uint32_t host, unsigned fanout) {
    return (uint64_t)host * fanout + 1;
}
