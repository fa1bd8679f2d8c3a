#include "tree-merge/json/emitter.h"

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
    if (last != '{' && last != ' ')
        buffer_add(out, ", \"");
    else
        buffer_add(out, "\"");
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
    if (number < 0)
        buffer_add(out, "-");
    buffer_add_number(out, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
}

void put_address(struct buffer *out, const char *key, uint64_t address) {
    put_key(out, key);
    buffer_add(out, "\"0x");
    buffer_add_number(out, address, 16);
    buffer_add(out, "\"");
}

void put_flag(struct buffer *out, const char *key, bool flag) {
    if (flag) {
        put_key(out, key);
        buffer_add(out, "true");
    }
}

void put_ranks(struct buffer *out, const char *key, const rankset *ranks) {
    put_key(out, key);
    buffer_add(out, "\"");
    rankset_write(ranks, out);
    buffer_add(out, "\"");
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
