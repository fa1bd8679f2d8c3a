#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "gather/values/die.h"
#include "gather/values/format.h"
#include "gather/values/operand.h"

enum { SCALAR_LIMIT = 16 };

// An enumeration without an underlying type is signed.
bool type_is_signed(Dwarf_Die *type) {
    Dwarf_Die underlying;
    if (dwarf_tag(type) == DW_TAG_enumeration_type && die_type(type, &underlying))
        type = &underlying;
    return encoding_is_signed(die_number(type, DW_AT_encoding, DW_ATE_signed));
}

// Signed and unsigned chars are mostly small numbers or raw bytes.
bool type_is_character(Dwarf_Die *type) {
    return dwarf_tag(type) == DW_TAG_base_type && text_order(dwarf_diename(type), "char") == 0;
}

// IEEE's format of 128 bits, which is rounded to a long double.
static long double decode_quadruple(const uint8_t *bytes) {
    enum { FRACTION_BITS = 112, EXPONENT_BIAS = 16383, EXPONENT_LIMIT = 0x7fff };
    unsigned __int128 bits, one = (unsigned __int128)1 << FRACTION_BITS;
    memcpy(&bits, bytes, sizeof bits);
    int exponent = (int)(bits >> FRACTION_BITS) & EXPONENT_LIMIT;
    unsigned __int128 fraction = bits % one + (exponent ? one : 0);
    long double size =
        exponent < EXPONENT_LIMIT
            ? ldexpl((long double)fraction, MAX(exponent, 1) - EXPONENT_BIAS - FRACTION_BITS)
        : fraction == one ? INFINITY
                          : NAN;
    return bits >> 127 ? -size : size;
}

// DWARF tells the two formats of 16 bytes apart only by their names.
static bool is_quadruple(Dwarf_Die *type) {
    const char *name = dwarf_diename(type);
    return name && (strstr(name, "128") || strstr(name, "16"));
}

static bool reads_back(const char *text, long double real, size_t size) {
    return real == (size == sizeof(float)    ? strtof(text, NULL)
                    : size == sizeof(double) ? strtod(text, NULL)
                                             : strtold(text, NULL));
}

// With no more digits than it takes to tell it from its neighbours.
static void format_real(struct format *format, struct object object, size_t size, Dwarf_Die *type) {
    union {
        uint8_t bytes[SCALAR_LIMIT];
        float single;
        double usual;
        long double extended;
    } as;
    bool is_known_size = size == sizeof(float) || size == sizeof(double) || size == SCALAR_LIMIT;
    if (format_absence(format, is_known_size ? object_read(object, as.bytes, size) : UNSUPPORTED))
        return;
    long double real = size == sizeof(float)    ? as.single
                       : size == sizeof(double) ? as.usual
                       : is_quadruple(type)     ? decode_quadruple(as.bytes)
                                                : as.extended;
    int digits = size == sizeof(float) ? FLT_DIG : DBL_DIG;
    while (isfinite(real) && digits < DECIMAL_DIG &&
           !reads_back(short_format("%.*Lg", digits, real).text, real, size))
        digits++;
    buffer_format(&format->text, "%.*Lg", digits, real);
}

static void format_complex(struct format *format, struct object object, size_t size,
                           Dwarf_Die *type) {
    buffer_add(&format->text, "(");
    format_real(format, object, size / 2, type);
    buffer_add(&format->text, ", ");
    format_real(format, object_part(object, size / 2), size / 2, type);
    buffer_add(&format->text, ")");
}

static void add_digits(struct buffer *text, unsigned __int128 number) {
    if (number >= 10)
        add_digits(text, number / 10);
    buffer_add_number(text, number % 10, 10);
}

static void format_wide_integer(struct format *format, struct object object, bool is_signed) {
    unsigned __int128 number;
    if (format_absence(format, object_read(object, &number, sizeof number)))
        return;
    bool is_negative = is_signed && number >> 127;
    buffer_add(&format->text, is_negative ? "-" : "");
    add_digits(&format->text, is_negative ? -number : number);
}

static void add_integer(struct format *format, uint64_t number, bool is_signed) {
    buffer_format(&format->text, is_signed ? "%" PRId64 : "%" PRIu64, number);
}

static void format_integer(struct format *format, struct object object, size_t size,
                           Dwarf_Die *type) {
    static const char *const truths[2][2] = {{"false", "true"}, {".false.", ".true."}};
    uint64_t number;
    if (format_absence(format, object_read_integer(object, size, type_is_signed(type), &number)))
        return;
    if (die_number(type, DW_AT_encoding, 0) == DW_ATE_boolean && number <= 1)
        buffer_add(&format->text, truths[format->is_fortran][number]);
    else
        add_integer(format, number, type_is_signed(type));
    if (type_is_character(type) && number < 0x80 && isprint((int)number))
        buffer_format(&format->text, " '%c'", (int)number);
}

void format_base(struct format *format, struct object object, Dwarf_Die *type) {
    uint64_t size = die_number(type, DW_AT_byte_size, 0);
    uint64_t encoding = die_number(type, DW_AT_encoding, 0);
    bool is_integer = encoding == DW_ATE_boolean || encoding == DW_ATE_UTF ||
                      (encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char);
    if (encoding == DW_ATE_float)
        format_real(format, object, size, type);
    else if (encoding == DW_ATE_complex_float)
        format_complex(format, object, size, type);
    else if (!is_integer)
        format_absence(format, UNSUPPORTED);
    else if (size == SCALAR_LIMIT)
        format_wide_integer(format, object, type_is_signed(type));
    else
        format_integer(format, object, size, type);
}

void format_enumeration(struct format *format, struct object object, Dwarf_Die *type) {
    uint64_t size = die_number(type, DW_AT_byte_size, 0), number;
    bool is_signed = type_is_signed(type);
    Dwarf_Die enumerator;
    if (format_absence(format, object_read_integer(object, size, is_signed, &number)))
        return;
    DIE_CHILDREN (enumerator, type) {
        uint64_t value = die_number(&enumerator, DW_AT_const_value, ~number);
        if (extend_bits(value, 8 * size, is_signed) == number && dwarf_diename(&enumerator)) {
            buffer_add(&format->text, dwarf_diename(&enumerator));
            return;
        }
    }
    add_integer(format, number, is_signed);
}
