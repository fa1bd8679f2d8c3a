#include "gather/transport/kvs_dir.h"

static bool put(struct exchange *exchange, const char *key, const struct buffer *value) {
    const struct directory_exchange *self = (struct directory_exchange *)exchange;
    return job_dir_put(self->dir, phrase_format("%s.%u", key, exchange->self).text, value,
                       FILE_ONCE);
}

static bool get(struct exchange *exchange, uint32_t host, const char *key, bool ask,
                struct buffer *value) {
    const struct directory_exchange *self = (struct directory_exchange *)exchange;
    return job_dir_get(self->dir, phrase_format("%s.%u", key, host).text, value);
}

void directory_exchange_init(struct directory_exchange *self, const struct job_dir *dir,
                             uint32_t hosts, uint32_t own_host) {
    static const struct exchange_methods methods = {put, get};
    *self = (struct directory_exchange){{&methods, TRANSPORT_DIRECTORY, hosts, own_host}, dir};
}
