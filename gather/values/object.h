// The bytes of a variable, or of a part of one, wherever the compiler has put them.
#pragma once

#include "gather/values/expression.h"

// A variable that is not in one piece of memory: it is in registers, or computed, or split up.
enum { ASSEMBLED_LIMIT = 256 };
struct assembled {
    uint8_t bytes[ASSEMBLED_LIMIT];
    uint8_t absence[ASSEMBLED_LIMIT]; // an enum absence for each
};

struct object {
    struct evaluation evaluation;
    const struct assembled *assembled; // NULL if it is in memory
    uint64_t address;                  // or the offset in `assembled`
};

// Locates a variable. If it must be assembled, that is done in `room`.
enum absence object_of_variable(Dwarf_Die *variable, struct evaluation evaluation,
                                struct assembled *room, struct object *object);

static inline struct object object_part(struct object object, uint64_t offset) {
    object.address += offset;
    return object;
}

static inline struct object object_in_memory(struct object other, uint64_t address) {
    return (struct object){other.evaluation, .address = address};
}

enum absence object_read(struct object object, void *bytes, size_t size);
// An integer of 1 to 8 bytes.
enum absence object_read_integer(struct object object, size_t size, bool is_signed,
                                 uint64_t *number);
// The value of an integer variable that a type refers to.
enum absence object_integer_of(Dwarf_Die *variable, struct evaluation evaluation, uint64_t *number);
// A property of the object's type, such as a bound, which may be a constant, a variable, or
// computed from the object.
enum absence object_property(struct object object, Dwarf_Attribute *attribute, uint64_t *number);
// The length of a Fortran string.
enum absence object_string_length(struct object object, Dwarf_Die *type, uint64_t *length);
