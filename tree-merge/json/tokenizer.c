#include "tree-merge/json/tokenizer.h"

#include <ctype.h>
#include <string.h>

#include "common/memory.h"

enum { NESTING_LIMIT = 512 };

// After a failure, `at` is where it is.
struct scanner {
    const char *at, *end;
    unsigned depth;
};

static bool scan_value(struct scanner *scanner, struct value *value, struct fields *fields);

static char peek(const struct scanner *scanner) {
    return (char)(scanner->at < scanner->end ? *scanner->at : 0);
}

static bool take(struct scanner *scanner, char expected) {
    bool found = peek(scanner) == expected;
    scanner->at += found;
    return found;
}

static inline char skip_space(struct scanner *scanner) {
    char next;
    while ((next = peek(scanner)) == ' ' || next == '\n' || next == '\t' || next == '\r')
        scanner->at++;
    return next;
}

static bool take_mark(struct scanner *scanner, char mark) {
    return skip_space(scanner) == mark && take(scanner, mark);
}

static bool scan_word(struct scanner *scanner, const char *word) {
    while (*word && take(scanner, *word))
        word++;
    return !*word;
}

// After the backslash. A string of C cannot hold \u0000.
static bool scan_escape(struct scanner *scanner) {
    if (!take(scanner, 'u'))
        return peek(scanner) && strchr("\"\\/bfnrt", *scanner->at++);
    for (int i = 0; i < 4; i++, scanner->at++)
        if (!isxdigit((unsigned char)peek(scanner)))
            return false;
    return memcmp(scanner->at - 4, "0000", 4) != 0;
}

// Its bytes are not checked, since intern() escapes what is not printable UTF-8.
static bool scan_string(struct scanner *scanner) {
    const char *quote = scanner->at++;
    for (;;) {
        if (quote < scanner->at && !(quote = memchr(scanner->at, '"', scanner->end - scanner->at)))
            break;
        const char *escape = memchr(scanner->at, '\\', quote - scanner->at);
        scanner->at = (escape ? escape : quote) + 1;
        if (!escape || !scan_escape(scanner))
            return !escape;
    }
    scanner->at = scanner->end;
    return false;
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static bool scan_digits(struct scanner *scanner) {
    const char *start = scanner->at;
    while (is_digit(peek(scanner)))
        scanner->at++;
    return scanner->at > start;
}

static bool scan_number(struct scanner *scanner, struct value *value) {
    int sign = take(scanner, '-') ? -1 : 1;
    bool whole = true;
    int64_t number = 0;
    if (!is_digit(peek(scanner)))
        return false;
    for (bool zero = take(scanner, '0'); !zero && is_digit(peek(scanner)); scanner->at++)
        whole &= !__builtin_mul_overflow(number, 10, &number) &&
                 !__builtin_add_overflow(number, sign * (*scanner->at - '0'), &number);
    const char *after_digits = scanner->at;
    if (take(scanner, '.') && !scan_digits(scanner))
        return false;
    if (take(scanner, 'e') || take(scanner, 'E')) {
        if (!take(scanner, '+'))
            take(scanner, '-');
        if (!scan_digits(scanner))
            return false;
    }
    whole &= scanner->at == after_digits;
    value->kind = whole ? VALUE_INTEGER : VALUE_REAL;
    value->integer = whole ? number : 0;
    return true;
}

static struct field *add_field(struct fields *fields) {
    if (fields->count == fields->capacity) {
        fields->capacity = MAX(2 * fields->capacity, 32);
        fields->items = memory_resize(fields->items, fields->capacity, sizeof *fields->items);
    }
    return &fields->items[fields->count++];
}

static bool scan_field(struct scanner *scanner, struct field *field) {
    return skip_space(scanner) == '"' && scan_value(scanner, &field->key, NULL) &&
           take_mark(scanner, ':') && scan_value(scanner, &field->value, NULL);
}

static bool scan_container(struct scanner *scanner, char closing, struct fields *fields) {
    if (++scanner->depth > NESTING_LIMIT)
        return false;
    scanner->at++;
    for (bool more = skip_space(scanner) != closing; more; more = take_mark(scanner, ',')) {
        struct field unwanted;
        if (closing == ']' ? !scan_value(scanner, &unwanted.value, NULL)
                           : !scan_field(scanner, fields ? add_field(fields) : &unwanted))
            return false;
    }
    scanner->depth--;
    return take(scanner, closing);
}

static bool scan_by_kind(struct scanner *scanner, struct value *value, struct fields *fields) {
    switch (peek(scanner)) {
    case '"':
        return value->kind = VALUE_STRING, scan_string(scanner);
    case '{':
        return value->kind = VALUE_OBJECT, scan_container(scanner, '}', fields);
    case '[':
        return value->kind = VALUE_LIST, scan_container(scanner, ']', NULL);
    case 't':
        return value->kind = VALUE_TRUE, scan_word(scanner, "true");
    case 'f':
        return value->kind = VALUE_FALSE, scan_word(scanner, "false");
    case 'n':
        return value->kind = VALUE_NULL, scan_word(scanner, "null");
    default:
        return scan_number(scanner, value);
    }
}

static bool scan_value(struct scanner *scanner, struct value *value, struct fields *fields) {
    skip_space(scanner);
    *value = (struct value){.start = scanner->at};
    if (fields)
        fields->count = 0;
    bool valid = scan_by_kind(scanner, value, fields);
    value->end = scanner->at;
    return valid;
}

bool fields_of_document(struct fields *fields, const char *text, size_t size, struct error *error) {
    text = size ? text : "";
    struct scanner scanner = {text, text + size, 0};
    struct value document;
    bool valid = scan_value(&scanner, &document, fields);
    skip_space(&scanner);
    if (valid && scanner.at == scanner.end)
        return true;
    size_t line = 1;
    for (; text < scanner.at; text++)
        line += *text == '\n';
    if (scanner.at == scanner.end)
        return error_set(error, "it is cut short at line %zu", line);
    AUTO_FREE char *near = memory_copy(scanner.at, MIN(scanner.end - scanner.at, 20));
    AUTO_FREE char *safe = text_escape(near, "");
    return error_set(error, "line %zu is not valid JSON: near '%s'", line, safe);
}

void fields_of_value(struct fields *fields, struct value object) {
    fields->count = 0;
    if (object.kind == VALUE_OBJECT)
        scan_value(&(struct scanner){object.start, object.end, 0}, &object, fields);
}

struct value fields_find(const struct fields *fields, const char *key, size_t length) {
    for (size_t i = fields->count; i-- > 0;) {
        const struct value *name = &fields->items[i].key;
        if ((size_t)(name->end - name->start) == length + 2 && name->start[1] == key[0] &&
            memcmp(name->start + 1, key, length) == 0)
            return fields->items[i].value;
    }
    return (struct value){0};
}

void fields_release(struct fields *fields) {
    free(fields->items);
    *fields = (struct fields){0};
}

// The rest of a list starts at the bracket or comma before its next item.
struct value value_shift(struct value *list, struct fields *fields) {
    struct value item = {0};
    if (list->kind != VALUE_LIST)
        return item;
    struct scanner scanner = {list->start + 1, list->end, 0};
    if (*list->start == ']' || skip_space(&scanner) == ']')
        return item;
    scan_value(&scanner, &item, fields);
    skip_space(&scanner);
    list->start = scanner.at;
    return item;
}

static uint32_t hexadecimal_at(const char *digits) {
    return strtoul((char[]){digits[0], digits[1], digits[2], digits[3], 0}, NULL, 16);
}

static void add_utf8(struct buffer *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_append(text, &(unsigned char){leads[more] | code >> 6 * more}, 1);
    while (more--)
        buffer_append(text, &(unsigned char){0x80 | (code >> 6 * more & 0x3f)}, 1);
}

// `escape` is at a backslash. Returns what follows the escape.
static const char *add_escaped(struct buffer *text, const char *escape) {
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    if (escape[1] != 'u') {
        const char *letter = strchr(letters, escape[1]);
        buffer_append(text, letter ? &meanings[letter - letters] : escape + 1, 1);
        return escape + 2;
    }
    uint32_t code = hexadecimal_at(escape + 2);
    uint32_t low = escape[6] == '\\' && escape[7] == 'u' ? hexadecimal_at(escape + 8) : 0;
    bool is_pair = (code & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00;
    add_utf8(text, is_pair ? 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff) : code);
    return escape + (is_pair ? 12 : 6);
}

const char *value_string(struct value value, struct buffer *text) {
    if (value.kind != VALUE_STRING)
        return NULL;
    const char *at = value.start + 1, *end = value.end - 1;
    text->size = 0;
    for (const char *escape; (escape = memchr(at, '\\', end - at)); at = add_escaped(text, escape))
        buffer_append(text, at, escape - at);
    buffer_append(text, at, end - at);
    return text->data;
}
