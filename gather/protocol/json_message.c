#include "gather/protocol/json_message.h"

#include "common/memory.h"

void message_write(json_t *object, struct buffer *out) {
    AUTO_FREE char *text = json_dumps(object, JSON_COMPACT);
    buffer_add(out, text ? text : "");
    json_decref(object);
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
