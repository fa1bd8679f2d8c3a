#include "gather/protocol/json_message.h"

#include "common/memory.h"

void message_write(json_t *object, struct buffer *out) {
    json_object_set_new(object, "protocol", json_integer(PROTOCOL_VERSION));
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
    buffer_add(out, text ? text : "");
    json_decref(object);
}

bool message_is_ours(json_t *object) {
    return json_integer_value(json_object_get(object, "protocol")) == PROTOCOL_VERSION;
}

json_int_t message_number(json_t *object, const char *key, json_int_t limit) {
    json_int_t number = json_integer_value(json_object_get(object, key));
    return MAX(0, MIN(number, limit));
}

bool message_flag(json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

const char *message_text(json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

size_t message_choice(json_t *object, const char *key, const char *const *names, size_t count) {
    size_t index = 0;
    while (index < count && text_order(message_text(object, key), names[index]) != 0)
        index++;
    return index;
}
