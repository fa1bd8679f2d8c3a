// Reading JSON in place. A value is a piece of the text, taken apart only when it is asked for: a
// document of jansson objects costs several times the report's own size, and most of an agent's
// time. The text must outlive its values.
#pragma once

#include "common/error.h"
#include "common/text.h"

struct value {
    enum value_kind {
        VALUE_ABSENT,
        VALUE_NULL,
        VALUE_FALSE,
        VALUE_TRUE,
        VALUE_INTEGER,
        VALUE_REAL, // or an integer of more than 64 bits
        VALUE_STRING,
        VALUE_LIST,
        VALUE_OBJECT,
    } kind;
    const char *start, *end;
    int64_t integer; // 0 unless it is one
};

// An object's members. Starts as {0}, and can be filled again and again.
struct fields {
    struct field {
        struct value key, value;
    } * items;
    size_t count, capacity;
};

// Checks a whole document, and gives its members if it is an object.
bool fields_of_document(struct fields *fields, const char *text, size_t size, struct error *error);
// A value that is no object has none.
void fields_of_value(struct fields *fields, struct value object);
// Keys are compared as they are written, without decoding escapes.
struct value fields_find(const struct fields *fields, const char *key, size_t length);
void fields_release(struct fields *fields);

static inline struct value fields_get(const struct fields *fields, const char *key) {
    return fields_find(fields, key, __builtin_strlen(key));
}

// Takes the first item off a list, and fills `fields`, unless that is NULL, with its members.
// Gives an absent value at the end, or if `list` is no list.
struct value value_shift(struct value *list, struct fields *fields);
// Decodes a string into `text`, in place of what that held. NULL if the value is no string.
const char *value_string(struct value value, struct buffer *text);
