// Python's basic objects, by their addresses. An object that is not of the type asked for fails the
// reader.
#pragma once

#include "common/text.h"
#include "gather/python/reader.h"

// Flags of a type, which its subclasses share.
enum python_family {
    PYTHON_INT = 1 << 24,
    PYTHON_TUPLE = 1 << 26,
    PYTHON_BYTES = 1 << 27,
    PYTHON_STR = 1 << 28,
    PYTHON_DICT = 1 << 29,
    PYTHON_EXCEPTION = 1 << 30,
};
bool python_is(struct python_reader *reader, uint64_t object, enum python_family family);
uint64_t python_type_of(struct python_reader *reader, uint64_t object);
// "float", "numpy.ndarray". A class that was written in Python has no module in its name.
struct short_string python_type_name(struct python_reader *reader, uint64_t object);

// The object that a slot of a frame refers to. Newer versions keep flags in the address, or a
// small integer of their own in its place, which gives 0 like an empty slot.
uint64_t python_read_reference(struct python_reader *reader, uint64_t slot);

// The number of items in a tuple, or of bytes in a bytes object.
uint64_t python_size(struct python_reader *reader, uint64_t object, enum python_family family);
uint64_t python_tuple_item(struct python_reader *reader, uint64_t tuple, uint64_t index);
// The contents, which the caller frees.
uint8_t *python_bytes(struct python_reader *reader, uint64_t object, size_t *size);

// Appends at most `limit` characters of a str as UTF-8. Returns whether that was all of it.
bool python_append_text(struct python_reader *reader, uint64_t object, size_t limit,
                        struct buffer *out);
// A name or a path, interned. NULL if it is empty.
const char *python_name(struct python_reader *reader, uint64_t object);
