// The small JSON objects that agents and atp-dump send each other. What is missing counts as 0,
// false or NULL, so that they can talk to those of another version.
#pragma once

#include <jansson.h>

#include "common/text.h"

// Appends the object, and releases it.
void message_write(json_t *object, struct buffer *out);

// Clamped to between 0 and `limit`.
json_int_t message_number(json_t *object, const char *key, json_int_t limit);
bool message_flag(json_t *object, const char *key);
// It lives as long as the object.
const char *message_text(json_t *object, const char *key);
