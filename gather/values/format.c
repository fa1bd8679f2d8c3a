#include "gather/values/format.h"

#include <inttypes.h>

#include "gather/values/die.h"

enum { TEXT_ROOM = 200, NESTING_LIMIT = 16 };

bool format_absence(struct format *format, enum absence absence) {
    buffer_add(&format->text, absence_text(absence));
    format->lacks_register |= absence == UNSAVED;
    return absence != PRESENT;
}

bool format_is_full(const struct format *format) {
    return format->text.size >= TEXT_ROOM;
}

static void add_function_name(struct format *format, struct object object, uint64_t address) {
    struct pc_info *pc = address_space_pc(object.evaluation.activation->thread->space, address);
    if (pc && pc_function(pc))
        buffer_format(&format->text, " <%s>", frame_name(pc_frames(pc)->items).text);
}

// A pointer may be to one object or to many, so only a string or a structure is followed.
static void format_address(struct format *format, struct object object, Dwarf_Die *target) {
    bool is_readable = object_read(object, &(char){0}, 1) == PRESENT;
    if (target && type_is_character(target) && is_readable) {
        format_string(format, object, UINT64_MAX, true);
        return;
    }
    buffer_format(&format->text, "0x%" PRIx64, object.address);
    if (!target)
        return;
    if (dwarf_tag(target) == DW_TAG_subroutine_type) {
        add_function_name(format, object, object.address);
    } else if (type_is_character(target)) {
        buffer_format(&format->text, " %s", absence_text(UNREADABLE));
    } else if (type_is_structure(target) && dwarf_haschildren(target) > 0 && is_readable &&
               !format->braces) {
        buffer_add(&format->text, " -> ");
        format_object(format, object, target);
    }
}

// References, and Fortran's pointers, stand for their targets.
static void format_pointer(struct format *format, struct object object, Dwarf_Die *type) {
    uint64_t address;
    Dwarf_Die target;
    if (format_absence(format, object_read_integer(object, WORD_SIZE, false, &address)))
        return;
    bool has_target = die_type(type, &target);
    bool is_alias = has_target && dwarf_tag(&target) != DW_TAG_subroutine_type &&
                    (format->is_fortran || dwarf_tag(type) != DW_TAG_pointer_type);
    if (!address) {
        buffer_add(&format->text, format->is_fortran ? "<not associated>" : "NULL");
    } else if (is_alias && !(format->braces && type_is_structure(&target))) {
        format_object(format, object_in_memory(object, address), &target);
    } else {
        format_address(format, object_in_memory(object, address), has_target ? &target : NULL);
    }
}

static const struct {
    int tag;
    void (*write)(struct format *format, struct object object, Dwarf_Die *type);
} formats[] = {
    {DW_TAG_base_type, format_base},
    {DW_TAG_enumeration_type, format_enumeration},
    {DW_TAG_pointer_type, format_pointer},
    {DW_TAG_reference_type, format_pointer},
    {DW_TAG_rvalue_reference_type, format_pointer},
    {DW_TAG_string_type, format_fortran_string},
    {DW_TAG_array_type, format_array},
    {DW_TAG_structure_type, format_structure},
    {DW_TAG_class_type, format_structure},
    {DW_TAG_union_type, format_structure},
};

void format_object(struct format *format, struct object object, Dwarf_Die *type) {
    size_t row = 0;
    while (row < COUNT_OF(formats) && formats[row].tag != dwarf_tag(type))
        row++;
    if (row == COUNT_OF(formats) || format->nesting >= NESTING_LIMIT) {
        buffer_add(&format->text, "<of a type that is not shown>");
        return;
    }
    format->nesting++;
    formats[row].write(format, object, type);
    format->nesting--;
}
