// The exchange: a write-once key-value store through which agents talk. Hosts are numbered from 0,
// which holds rank 0, and each has keys of its own. Nothing here waits for another host.
#pragma once

#include "common/text.h"
#include "tree-merge/model/report.h"

struct exchange {
    const struct exchange_methods *methods;
    enum transport transport;
    uint32_t hosts, self;
};

struct exchange_methods {
    bool (*put)(struct exchange *exchange, const char *key, const struct buffer *value);
    // Gives the value if it has arrived. Otherwise, with `ask`, has it fetched for a later call.
    bool (*get)(struct exchange *exchange, uint32_t host, const char *key, bool ask,
                struct buffer *value);
};

static inline bool exchange_put(struct exchange *exchange, const char *key,
                                const struct buffer *value) {
    return exchange->methods->put(exchange, key, value);
}

static inline bool exchange_get(struct exchange *exchange, uint32_t host, const char *key,
                                struct buffer *value) {
    return exchange->methods->get(exchange, host, key, true, value);
}

// The tree that hosts form.
static inline uint32_t host_parent(uint32_t host, unsigned fanout) {
    return (host - 1) / fanout;
}

static inline uint64_t host_first_child(uint32_t host, unsigned fanout) {
    return (uint64_t)host * fanout + 1;
}

// "NAME.NUMBER": each incident has keys of its own.
static inline struct phrase incident_key(const char *name, uint32_t incident) {
    return phrase_format("%s.%u", name, incident);
}
