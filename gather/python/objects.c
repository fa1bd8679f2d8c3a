#include "gather/python/objects.h"

#include <limits.h>

#include "common/memory.h"
#include "tree-merge/model/intern.h"

// Distances behind an object's head that are the same in all versions.
enum { TYPE_NAME = 8, BYTES_DATA = 16, TEXT_STATE = 16 };

uint64_t python_type_of(struct python_reader *reader, uint64_t object) {
    return python_read_word(reader, object + reader->layout->object.head - sizeof(uint64_t));
}

bool python_is(struct python_reader *reader, uint64_t object, enum python_family family) {
    uint64_t type = python_type_of(reader, object);
    return python_read_word(reader, type + reader->layout->object.type_flags) & family;
}

struct short_string python_type_name(struct python_reader *reader, uint64_t object) {
    uint64_t type = python_type_of(reader, object);
    uint64_t address = python_read_word(reader, type + reader->layout->object.head + TYPE_NAME);
    struct short_string name = {""};
    for (size_t i = 0; i < sizeof name.text - 1; i++)
        if (!(name.text[i] = (char)python_read_byte(reader, address + i)))
            break;
    return name;
}

uint64_t python_read_reference(struct python_reader *reader, uint64_t slot) {
    enum { TAG_BITS = 3, INTEGER_TAG = 3 };
    uint64_t word = python_read_word(reader, slot);
    return (word & TAG_BITS) == INTEGER_TAG ? 0 : word & ~(uint64_t)TAG_BITS;
}

uint64_t python_size(struct python_reader *reader, uint64_t object, enum python_family family) {
    python_expect(reader, python_is(reader, object, family));
    return python_read_word(reader, object + reader->layout->object.head);
}

uint64_t python_tuple_item(struct python_reader *reader, uint64_t tuple, uint64_t index) {
    python_expect(reader, index < python_size(reader, tuple, PYTHON_TUPLE));
    return python_read_word(reader,
                            tuple + reader->layout->object.tuple_items + index * sizeof(uint64_t));
}

uint8_t *python_bytes(struct python_reader *reader, uint64_t object, size_t *size) {
    enum { SIZE_LIMIT = 16 << 20 };
    *size = python_size(reader, object, PYTHON_BYTES);
    if (!python_expect(reader, *size <= SIZE_LIMIT))
        *size = 0;
    uint8_t *bytes = memory_resize(NULL, *size + 1, 1);
    python_read(reader, object + reader->layout->object.head + BYTES_DATA, bytes, *size);
    return bytes;
}

// Python keeps each byte of a file's name that is not UTF-8 as a character in this range.
static bool is_escaped_byte(uint32_t character) {
    return character >= 0xdc80 && character <= 0xdcff;
}

static void append_utf8(struct buffer *out, uint32_t character) {
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    if (is_escaped_byte(character))
        more = 0;
    uint8_t bytes[4] = {leads[more] | character >> 6 * more};
    for (size_t i = 1; i <= more; i++)
        bytes[i] = 0x80 | (character >> 6 * (more - i) & 0x3f);
    buffer_append(out, bytes, 1 + more);
}

// The characters follow the object itself, except in an instance of a subclass.
static uint64_t find_characters(struct python_reader *reader, uint64_t object, unsigned *width) {
    enum { WIDTH_MASK = 7, IS_COMPACT = 8, IS_ASCII = 16 };
    const struct python_layout *layout = reader->layout;
    uint32_t state = (uint32_t)python_read_int(reader, object + layout->object.head + TEXT_STATE) >>
                     layout->object.text_kind_bit;
    *width = state & WIDTH_MASK;
    python_expect(reader, *width == 1 || *width == 2 || *width == 4);
    if (!(state & IS_COMPACT))
        return python_read_word(reader, object + layout->object.other_text);
    return object + (state & IS_ASCII ? layout->object.ascii_text : layout->object.other_text);
}

bool python_append_text(struct python_reader *reader, uint64_t object, size_t limit,
                        struct buffer *out) {
    enum { LAST_CHARACTER = 0x10ffff };
    unsigned width;
    uint64_t length = python_size(reader, object, PYTHON_STR);
    uint64_t characters = find_characters(reader, object, &width);
    size_t count = reader->failed ? 0 : MIN(length, limit);
    AUTO_FREE uint8_t *bytes = memory_resize(NULL, count * width + 1, 1);
    python_read(reader, characters, bytes, count * width);
    buffer_add(out, "");
    for (size_t i = 0; i < count && !reader->failed; i++) {
        uint32_t character = 0;
        memcpy(&character, bytes + i * width, width);
        if (python_expect(reader, character <= LAST_CHARACTER))
            append_utf8(out, character);
    }
    return count == length;
}

const char *python_name(struct python_reader *reader, uint64_t object) {
    AUTO(buffer_release) struct buffer text = {0};
    python_append_text(reader, object, PATH_MAX, &text);
    return reader->failed ? NULL : intern(text.data);
}
