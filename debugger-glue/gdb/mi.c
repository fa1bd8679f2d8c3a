#include "debugger-glue/gdb/mi.h"

#include <ctype.h>
#include <string.h>

static bool skip(const char **at, char expected) {
    if (**at != expected)
        return false;
    ++*at;
    return true;
}

static char *read_word(const char **at) {
    size_t length = 0;
    while (isalnum((unsigned char)(*at)[length]) || (*at)[length] == '-' || (*at)[length] == '_')
        length++;
    *at += length;
    return length ? memory_copy(*at - length, length) : NULL;
}

// Reads what follows a backslash.
static char read_escape(const char **at) {
    static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    unsigned code = 0, digits = 0;
    for (; digits < 3 && **at >= '0' && **at <= '7'; digits++)
        code = code * 8 + (*(*at)++ - '0');
    if (digits)
        return (char)code;
    const char *letter = strchr(letters, **at);
    ++*at;
    return *(letter ? &meanings[letter - letters] : *at - 1);
}

static char *read_string(const char **at) {
    AUTO(buffer_release) struct buffer text = {0};
    if (!skip(at, '"'))
        return NULL;
    while (!skip(at, '"')) {
        size_t plain = strcspn(*at, "\"\\");
        buffer_append(&text, *at, plain);
        *at += plain;
        bool escaped = skip(at, '\\');
        if (!**at)
            return NULL;
        if (!escaped)
            continue;
        char byte = read_escape(at);
        buffer_add(&text, byte ? (char[]){byte, '\0'} : "\\x00");
    }
    return buffer_take(&text);
}

// Names are optional everywhere: older gdbs leave them out of a breakpoint's locations.
static bool read_value(const char **at, struct mi_value *value, unsigned depth) {
    if ((value->name = read_word(at)) && !skip(at, '='))
        return false;
    if (**at != '{' && **at != '[')
        return (value->text = read_string(at)) != NULL;
    char closing = *(*at)++ == '{' ? '}' : ']';
    if (skip(at, closing))
        return true;
    do {
        if (depth >= MI_DEPTH_LIMIT || !read_value(at, ARRAY_ADD(value->items), depth + 1))
            return false;
    } while (skip(at, ','));
    return skip(at, closing);
}

static bool read_record(const char **at, struct mi_record *record) {
    enum { LONGEST_TOKEN = 18 };
    for (int digits = 0; isdigit((unsigned char)**at) && digits < LONGEST_TOKEN; digits++)
        record->token = record->token * 10 + (*(*at)++ - '0');
    if (!**at || !strchr("^*+=~@&", **at))
        return false;
    record->kind = (unsigned char)*(*at)++;
    if (record->kind == MI_CONSOLE || record->kind == MI_TARGET || record->kind == MI_LOG)
        return (record->text = read_string(at)) != NULL;
    if (!(record->text = read_word(at)))
        return false;
    while (skip(at, ','))
        if (!read_value(at, ARRAY_ADD(record->results.items), 1))
            return false;
    return true;
}

bool mi_parse(const char *line, struct mi_record *record) {
    *record = (struct mi_record){.kind = MI_PROMPT};
    bool valid = text_starts(line, "(gdb)");
    if (valid)
        line += strlen("(gdb)");
    else
        valid = read_record(&line, record);
    if (valid && !line[strspn(line, " \r")])
        return true;
    mi_record_release(record);
    return false;
}

static void value_release(struct mi_value *value) {
    ARRAY_EACH (item, value->items)
        value_release(item);
    free(value->items.items);
    free(value->name);
    free(value->text);
}

void mi_record_release(struct mi_record *record) {
    value_release(&record->results);
    free(record->text);
    *record = (struct mi_record){0};
}

bool mi_is(const struct mi_record *record, enum mi_kind kind, const char *class) {
    return record->kind == kind && text_order(record->text, class) == 0;
}

const struct mi_value *mi_member(const struct mi_value *tuple, const char *name) {
    ARRAY_EACH (item, tuple->items)
        if (text_order(item->name, name) == 0)
            return item;
    return NULL;
}

const char *mi_text(const struct mi_value *tuple, const char *name) {
    const struct mi_value *member = mi_member(tuple, name);
    return member ? member->text : NULL;
}

char *mi_quote(const char *text) {
    struct buffer quoted = {0};
    buffer_add(&quoted, "\"");
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            buffer_format(&quoted, "\\%03o", *text);
        else
            buffer_format(&quoted, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
    buffer_add(&quoted, "\"");
    return buffer_take(&quoted);
}
