#include "gather/transport/kvs_dir.h"

static bool put(struct kvs *kvs, const char *key, const struct buffer *value) {
    const struct kvs_dir *self = (struct kvs_dir *)kvs;
    return job_dir_put(self->dir, short_format("%s.%u", key, kvs->self).text, value, FILE_ONCE);
}

static bool get(struct kvs *kvs, uint32_t host, const char *key, bool ask, struct buffer *value) {
    const struct kvs_dir *self = (struct kvs_dir *)kvs;
    return job_dir_get(self->dir, short_format("%s.%u", key, host).text, value);
}

void kvs_dir_init(struct kvs_dir *self, const struct job_dir *dir, uint32_t hosts,
                  uint32_t own_host) {
    static const struct kvs_methods methods = {put, get};
    *self = (struct kvs_dir){{&methods, TRANSPORT_DIRECTORY, hosts, own_host}, dir};
}
