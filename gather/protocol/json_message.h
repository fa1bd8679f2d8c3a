// The small JSON objects that agents and atp-dump send each other. Each states the version of the
// protocol. Within a version fields may be added: what is missing counts as 0, false or NULL.
#pragma once

#include <jansson.h>

#include "common/text.h"

// Version 1 stated none.
enum { PROTOCOL_VERSION = 2 };

// Adds the version, appends the object, and releases it.
void message_write(json_t *object, struct buffer *out);
// Whether it has this build's version.
bool message_is_ours(json_t *object);

// Clamped to between 0 and `limit`.
json_int_t message_number(json_t *object, const char *key, json_int_t limit);
bool message_flag(json_t *object, const char *key);
// It lives as long as the object.
const char *message_text(json_t *object, const char *key);
// The index of the text among `names`, or `count` if it is none of them.
size_t message_choice(json_t *object, const char *key, const char *const *names, size_t count);
