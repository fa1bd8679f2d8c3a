#include "gather/protocol/host_file.h"

#include "gather/protocol/json_message.h"

struct short_string host_file_name(const char *kind, uint32_t host) {
    return short_format("%s%u", kind, host);
}

void host_file_release(struct host_file *file) {
    rankset_release(&file->ranks);
}

void host_file_encode(const struct host_file *file, struct buffer *out) {
    AUTO_FREE char *ranks = rankset_format(file->ranks);
    message_write(
        json_pack("{ss sI}", "ranks", ranks, "memory_limit", (json_int_t)file->memory_limit), out);
}

bool host_file_decode(const struct buffer *text, struct host_file *file) {
    json_auto_t *object = json_loadb(text->data, text->size, 0, NULL);
    const char *ranks = message_text(object, "ranks");
    *file = (struct host_file){.memory_limit = message_number(object, "memory_limit", INT64_MAX)};
    return message_is_ours(object) && ranks && rankset_parse(ranks, 0, &file->ranks, NULL) &&
           file->ranks;
}

bool host_file_read(const struct job_dir *dir, uint32_t host, struct host_file *file) {
    AUTO(buffer_release) struct buffer text = {0};
    return job_dir_get(dir, host_file_name(HOST_FILE, host).text, &text) &&
           host_file_decode(&text, file);
}
