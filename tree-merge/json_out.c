#include "tree-merge/json_out.h"

#include <inttypes.h>
#include <string.h>

void put_string(struct buffer *out, const char *text) {
    buffer_add(out, "\"");
    while (text && *text) {
        size_t plain = strcspn(text, "\"\\");
        buffer_append(out, text, plain);
        text += plain;
        if (*text)
            buffer_format(out, "\\%c", *text++);
    }
    buffer_add(out, "\"");
}

void put_key(struct buffer *out, const char *key) {
    char last = out->data[out->size - 1];
    buffer_add(out, last == '{' || last == ' ' ? "\"" : ", \"");
    buffer_add(out, key);
    buffer_add(out, "\": ");
}

void put_section(struct buffer *out, const char *key) {
    buffer_add(out, ",\n  ");
    put_key(out, key);
}

void put_text(struct buffer *out, const char *key, const char *text) {
    if (text) {
        put_key(out, key);
        put_string(out, text);
    }
}

void put_number(struct buffer *out, const char *key, int64_t number) {
    put_key(out, key);
    buffer_format(out, "%" PRId64, number);
}

void put_address(struct buffer *out, const char *key, uint64_t address) {
    put_text(out, key, phrase_format("0x%" PRIx64, address).text);
}

void put_flag(struct buffer *out, const char *key, bool flag) {
    if (flag) {
        put_key(out, key);
        buffer_add(out, "true");
    }
}

void put_ranks(struct buffer *out, const char *key, const rankset *ranks) {
    AUTO_FREE char *text = rankset_format(ranks);
    put_text(out, key, text);
}

void open_list(struct buffer *out, const char *key) {
    put_section(out, key);
    buffer_add(out, "[");
}

// Ends the entry before, if there is one.
void open_entry(struct buffer *out) {
    buffer_add(out, out->data[out->size - 1] == '[' ? "\n    {" : "},\n    {");
}

void close_list(struct buffer *out) {
    buffer_add(out, out->data[out->size - 1] == '[' ? "]" : "}\n  ]");
}
