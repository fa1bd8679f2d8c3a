#include "gather/python/repr.h"

#include <math.h>

#include "common/memory.h"
#include "gather/python/objects.h"

struct integer {
    unsigned __int128 magnitude;
    bool is_negative, is_huge;
};

// The digits follow their count, which has the sign too.
static struct integer read_integer(struct python_reader *reader, uint64_t object) {
    enum { DIGIT_BITS = 30, DIGIT_LIMIT = 4, TAG_BITS = 3, SIGN_MASK = 3, NEGATIVE = 2 };
    uint64_t body = object + reader->layout->object.head, size = python_read_word(reader, body);
    bool is_tagged = reader->layout->object.tagged_integers;
    struct integer number = {.is_negative =
                                 is_tagged ? (size & SIGN_MASK) == NEGATIVE : (int64_t)size < 0};
    uint64_t count = is_tagged ? size >> TAG_BITS : number.is_negative ? -size : size;
    number.is_huge = count > DIGIT_LIMIT;
    for (uint64_t i = number.is_huge ? 0 : count; i-- > 0;)
        number.magnitude = number.magnitude << DIGIT_BITS |
                           (uint32_t)python_read_int(reader, body + sizeof size + 4 * i);
    return number;
}

static void add_int(struct python_reader *reader, uint64_t object, struct buffer *out) {
    struct integer number = read_integer(reader, object);
    char digits[48] = "", *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number.magnitude % 10);
    while (number.magnitude /= 10);
    buffer_format(out, "%s%s", number.is_negative ? "-" : "",
                  number.is_huge ? "<int of more than 120 bits>" : first);
}

static void add_bool(struct python_reader *reader, uint64_t object, struct buffer *out) {
    buffer_add(out, read_integer(reader, object).magnitude ? "True" : "False");
}

static void add_none(struct python_reader *reader, uint64_t object, struct buffer *out) {
    buffer_add(out, "None");
}

// With the fewest digits that give the same number again.
static void add_float(struct python_reader *reader, uint64_t object, struct buffer *out) {
    enum { ENOUGH_DECIMALS = 16, LOWEST_PLAIN = -4, HIGHEST_PLAIN = 15 };
    double number;
    python_read(reader, object + reader->layout->object.head, &number, sizeof number);
    if (!isfinite(number)) {
        buffer_add(out, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    int decimals = 0;
    while (decimals < ENOUGH_DECIMALS &&
           strtod(short_format("%.*e", decimals, number).text, NULL) != number)
        decimals++;
    struct short_string scientific = short_format("%.*e", decimals, number);
    int exponent = (int)strtol(strchrnul(scientific.text, 'e') + 1, NULL, 10);
    if (exponent < LOWEST_PLAIN || exponent > HIGHEST_PLAIN)
        buffer_add(out, scientific.text);
    else
        buffer_format(out, "%.*f", MAX(decimals - exponent, 1), number);
}

static void add_str(struct python_reader *reader, uint64_t object, struct buffer *out) {
    static const char special[] = "\\\n\r\t'", letters[] = "\\nrt'";
    AUTO(buffer_release) struct buffer text = {0};
    bool is_whole = python_append_text(reader, object, PYTHON_REPR_CHARACTERS, &text);
    char quote = strchr(text.data, '\'') && !strchr(text.data, '"') ? '"' : '\'';
    buffer_append(out, &quote, 1);
    for (const char *at = text.data; at < text.data + text.size; at++) {
        const char *found = *at == '\'' && quote == '"' ? NULL : strchr(special, *at);
        if (found)
            buffer_format(out, "\\%s", *at ? (char[]){letters[found - special], 0} : "x00");
        else
            buffer_append(out, at, 1);
    }
    buffer_format(out, "%c%s", quote, is_whole ? "" : "...");
}

static const struct simple_type {
    const char *name;
    void (*add)(struct python_reader *reader, uint64_t object, struct buffer *out);
} simple_types[] = {
    {"NoneType", add_none}, {"bool", add_bool},           {"int", add_int},
    {"float", add_float},   {"numpy.float64", add_float}, {"str", add_str},
};

bool python_repr(struct python_reader *reader, uint64_t object, struct buffer *out) {
    struct short_string type = python_type_name(reader, object);
    for (size_t i = 0; i < COUNT_OF(simple_types); i++)
        if (strcmp(type.text, simple_types[i].name) == 0) {
            simple_types[i].add(reader, object, out);
            return true;
        }
    buffer_format(out, "<%s>", type.text);
    return false;
}
