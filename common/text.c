#include "common/text.h"

#include <stdio.h>
#include <string.h>

#include "common/memory.h"

char *text_copy(const char *text) {
    return memory_copy(text, strlen(text));
}

void buffer_grow(struct buffer *buffer, size_t more) {
    if (buffer->data && buffer->size + more < buffer->capacity)
        return;
    buffer->capacity = MAX(2 * buffer->capacity, buffer->size + more + 64);
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

// A copy of constant size needs no call, so the digits go with what lies after them.
void buffer_add_number(struct buffer *buffer, uint64_t number, unsigned base) {
    enum { ROOM = 24 };
    char digits[2 * ROOM] = "", *end = digits + ROOM, *start = end;
    for (; base == 16 && number >= 16; number /= 16)
        *--start = "0123456789abcdef"[number % 16];
    for (; base == 10 && number >= 10; number /= 10)
        *--start = (char)('0' + number % 10);
    *--start = "0123456789abcdef"[number];
    buffer_grow(buffer, ROOM);
    memcpy(buffer->data + buffer->size, start, ROOM);
    buffer->size += end - start;
}

static void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    buffer_grow(buffer, 0);
    size_t room = buffer->capacity - buffer->size;
    int length = vsnprintf(buffer->data + buffer->size, room, format, arguments);
    if (length > 0 && (size_t)length >= room) {
        buffer_grow(buffer, length);
        vsnprintf(buffer->data + buffer->size, length + 1, format, again);
    }
    buffer->size += MAX(length, 0);
    va_end(again);
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

char *buffer_take(struct buffer *buffer) {
    buffer_add(buffer, "");
    char *text = buffer->data;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_release(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *text_vformat(const char *format, va_list arguments) {
    struct buffer buffer = {0};
    buffer_vformat(&buffer, format, arguments);
    return buffer_take(&buffer);
}

char *text_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

// The length of the printable UTF-8 character at `bytes`, or 0.
static size_t printable_length(const unsigned char *bytes) {
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    bool steers = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool invalid = code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff);
    return steers || invalid ? 0 : length;
}

char *text_escape(const char *text, const char *allowed) {
    struct buffer safe = {0};
    const char *pending = text;
    while (*text) {
        size_t length = printable_length((const unsigned char *)text);
        if (length || strchr(allowed, *text)) {
            text += MAX(length, 1);
            continue;
        }
        buffer_append(&safe, pending, text - pending);
        buffer_format(&safe, "\\x%02x", (unsigned char)*text);
        pending = ++text;
    }
    buffer_add(&safe, pending);
    return buffer_take(&safe);
}

char *text_quote(const char *word) {
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@";
    if (*word && !word[strspn(word, plain)])
        return text_copy(word);
    struct buffer quoted = {0};
    buffer_add(&quoted, "'");
    for (; *word; word++)
        if (*word == '\'')
            buffer_add(&quoted, "'\\''");
        else
            buffer_append(&quoted, word, 1);
    buffer_add(&quoted, "'");
    return buffer_take(&quoted);
}

bool text_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix) {
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_among(const char *text, const char *words) {
    while (*words) {
        size_t length = strcspn(words, " ");
        bool prefix = length && words[length - 1] == '*';
        if (strncmp(text, words, length - prefix) == 0 && (prefix || !text[length]))
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

int text_order(const char *a, const char *b) {
    return a == b ? 0 : a && b ? strcmp(a, b) : ORDER(a != NULL, b != NULL);
}

const char *text_basename(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool text_number(const char *text, uint64_t limit, uint64_t *number) {
    uint64_t value = 0;
    if (!text || !*text)
        return false;
    for (; *text; text++)
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value) || value > limit)
            return false;
    *number = value;
    return true;
}

// FNV-1a, with the high half folded down because callers use the low bits.
uint64_t text_hash(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash ^ hash >> 32;
}

struct short_string short_format(const char *format, ...) {
    struct short_string short_string;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(short_string.text, sizeof short_string.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof short_string.text) {
        size_t cut = sizeof short_string.text - sizeof "...";
        while (cut && (short_string.text[cut] & 0xc0) == 0x80)
            cut--;
        memcpy(short_string.text + cut, "...", sizeof "...");
    }
    return short_string;
}

struct short_string size_phrase(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    int decimals = amount < 10 && amount != (double)(uint64_t)amount;
    return short_format("%.*f %s", decimals, amount, bytes == 1 ? "byte" : units[unit]);
}
