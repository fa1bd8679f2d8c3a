#include "gather/protocol/result.h"

#include "gather/protocol/json_message.h"

void result_encode(const struct result *result, struct buffer *out) {
    AUTO_FREE char *uncollected = rankset_format(result->uncollected);
    AUTO_FREE char *first = rankset_format(result->first);
    AUTO_FREE char *cores = rankset_format(result->cores);
    message_write(json_pack("{ss ss ss sb sb sb sI}", "uncollected", uncollected, "first", first,
                            "cores", cores, "reported", result->reported, "certain",
                            result->certain, "kill", result->kill, "idle",
                            (json_int_t)result->idle),
                  out);
}

static bool ranks_in(json_t *object, const char *key, rankset **ranks) {
    return message_text(object, key) && rankset_parse(message_text(object, key), 0, ranks, NULL);
}

bool result_decode(const struct buffer *text, struct result *result) {
    json_auto_t *object = json_loadb(text->data, text->size, 0, NULL);
    *result = (struct result){0};
    if (!message_is_ours(object))
        return false;
    result->reported = message_flag(object, "reported");
    result->certain = message_flag(object, "certain");
    result->kill = message_flag(object, "kill");
    result->idle = message_number(object, "idle", INT64_MAX);
    return ranks_in(object, "uncollected", &result->uncollected) &&
           ranks_in(object, "first", &result->first) && ranks_in(object, "cores", &result->cores);
}

void result_release(struct result *result) {
    rankset_release(&result->uncollected);
    rankset_release(&result->first);
    rankset_release(&result->cores);
}
