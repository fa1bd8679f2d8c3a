// Writes an object as its type says, briefly. What cannot be read is replaced by the reason.
#pragma once

#include "gather/values/member.h"

// One variable's text as it is being written.
struct format {
    struct buffer text;
    bool is_fortran;
    bool lacks_register;
    int braces;  // that are open
    int nesting; // of types, which may be endless in damaged DWARF
};

// `type` has been peeled of typedefs and qualifiers.
void format_object(struct format *format, struct object object, Dwarf_Die *type);
// Returns false, and writes nothing, for PRESENT.
bool format_absence(struct format *format, enum absence absence);

// The rest is shared by the format_*.c files.

// Whether the text is so long that a list should end with "...".
bool format_is_full(const struct format *format);

// format_scalar.c: numbers, characters, truth values and enumerations.
void format_base(struct format *format, struct object object, Dwarf_Die *type);
void format_enumeration(struct format *format, struct object object, Dwarf_Die *type);
bool type_is_signed(Dwarf_Die *type);
bool type_is_character(Dwarf_Die *type);

// format_string.c. A string ends after `length` characters or, if it is terminated, at a zero.
void format_string(struct format *format, struct object object, uint64_t length,
                   bool is_terminated);
void format_fortran_string(struct format *format, struct object object, Dwarf_Die *type);

// format_array.c
void format_array(struct format *format, struct object object, Dwarf_Die *type);
// "{1, 2, 3, ...}"
void format_elements(struct format *format, struct object first, Dwarf_Die *type, uint64_t count,
                     uint64_t stride);
// Moves from a Fortran descriptor to the data that it describes. If there is none, this says why
// and returns false.
bool format_find_data(struct format *format, struct object *object, Dwarf_Die *type);

// format_structure.c
void format_member(struct format *format, struct member *member);
void format_structure(struct format *format, struct object object, Dwarf_Die *type);
