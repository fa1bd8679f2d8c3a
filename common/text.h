// Strings: formatting, building, and making other people's text safe to show.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// These return memory that the caller frees.
char *text_copy(const char *text);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *text_vformat(const char *format, va_list arguments) __attribute__((returns_nonnull));
// Writes control characters (except those in `allowed`), direction overrides and bytes that are
// not UTF-8 as \xNN. The result is valid UTF-8 that cannot steer a terminal.
char *text_escape(const char *text, const char *allowed);
// One word for a POSIX shell, quoted only if it must be.
char *text_quote(const char *word);

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
// Whether `text` is one of the space-separated `words`. A word that ends in * is a prefix.
bool text_among(const char *text, const char *words);
// strcmp that takes NULL, and sorts it first.
int text_order(const char *a, const char *b);
// The part of a path after its last slash.
const char *text_basename(const char *path);
// Reads a whole string as a decimal number from 0 to `limit`. NULL is no number.
bool text_number(const char *text, uint64_t limit, uint64_t *number);
uint64_t text_hash(const void *bytes, size_t size);

// A short string held by value, for use as a printf argument.
struct short_string {
    char text[256];
};
struct short_string short_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
// "512 bytes", "8 MiB", "1.5 GiB".
struct short_string size_phrase(uint64_t bytes);

// A string under construction. Starts as {0}; `data` is terminated once anything was added.
struct buffer {
    char *data;
    size_t size, capacity;
};
// Makes room for `more` bytes and a terminator.
void buffer_grow(struct buffer *buffer, size_t more);

// Inline, since writers add millions of short constants.
static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    if (!buffer->data || buffer->size + size >= buffer->capacity)
        buffer_grow(buffer, size);
    char *end = buffer->data + buffer->size;
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    buffer->size += size;
}

static inline void buffer_add(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

// In base 10 or 16, several times faster than buffer_format.
void buffer_add_number(struct buffer *buffer, uint64_t number, unsigned base);
void buffer_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Hands over the string, never NULL, and leaves the buffer empty.
char *buffer_take(struct buffer *buffer);
void buffer_release(struct buffer *buffer);
