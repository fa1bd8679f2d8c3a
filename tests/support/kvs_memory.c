#include "tests/support/kvs_memory.h"

#include <string.h>

struct memory_entry {
    uint32_t host;
    char *key, *bytes;
    size_t size;
};

static uint64_t hash_key(uint32_t host, const char *key) {
    return hash_mix(text_hash(key, strlen(key)), host);
}

static const struct memory_entry *find(const struct memory_store *store, uint32_t host,
                                       const char *key) {
    uint64_t hash = hash_key(host, key);
    for (size_t cursor = 0, at; hash_index_next(&store->by_key, hash, &cursor, &at);) {
        const struct memory_entry *entry = &store->entries.items[at];
        if (entry->host == host && strcmp(entry->key, key) == 0)
            return entry;
    }
    return NULL;
}

static bool put(struct kvs *kvs, const char *key, const struct buffer *value) {
    struct memory_store *store = ((struct kvs_memory *)kvs)->store;
    if (find(store, kvs->self, key))
        return false;
    hash_index_add(&store->by_key, hash_key(kvs->self, key), store->entries.count);
    *ARRAY_ADD(store->entries) = (struct memory_entry){
        kvs->self, text_copy(key), memory_copy(value->data, value->size), value->size};
    return true;
}

static bool get(struct kvs *kvs, uint32_t host, const char *key, bool ask, struct buffer *value) {
    const struct memory_entry *entry = find(((struct kvs_memory *)kvs)->store, host, key);
    if (entry)
        buffer_append(value, entry->bytes, entry->size);
    return entry != NULL;
}

void kvs_memory_init(struct kvs_memory *self, struct memory_store *store, uint32_t hosts,
                     uint32_t own_host) {
    static const struct kvs_methods methods = {.put = put, .get = get};
    *self = (struct kvs_memory){{&methods, TRANSPORT_PMIX, hosts, own_host}, store};
}

void memory_store_release(struct memory_store *store) {
    ARRAY_EACH (entry, store->entries) {
        free(entry->key);
        free(entry->bytes);
    }
    free(store->entries.items);
    hash_index_release(&store->by_key);
    *store = (struct memory_store){0};
}
