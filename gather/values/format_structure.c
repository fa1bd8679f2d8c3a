#include <inttypes.h>

#include "gather/values/die.h"
#include "gather/values/format.h"
#include "gather/values/operand.h"

enum { BRACE_LIMIT = 2 };

// Before DWARF 4, and in clang's, the offset counts from the highest bit of the member's type.
static void format_bit_field(struct format *format, struct member *member) {
    uint64_t width = die_number(&member->die, DW_AT_bit_size, 0), word;
    uint64_t first = die_number(&member->die, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(&member->die, DW_AT_bit_offset))
        first = 8 * die_number(&member->die, DW_AT_byte_size, 0) - width -
                die_number(&member->die, DW_AT_bit_offset, 0);
    if (format_absence(format, object_read_integer(object_part(member->object, first / 8),
                                                   (first % 8 + width + 7) / 8, false, &word)))
        return;
    struct assembled field = {0};
    word = extend_bits(word >> first % 8, width, type_is_signed(&member->type));
    memcpy(field.bytes, &word, sizeof word);
    format_object(format, (struct object){member->object.evaluation, .assembled = &field},
                  &member->type);
}

void format_member(struct format *format, struct member *member) {
    if (dwarf_hasattr(&member->die, DW_AT_bit_size))
        format_bit_field(format, member);
    else
        format_object(format, member->object, &member->type);
}

static bool add_member(struct member *member, void *context) {
    struct format *format = context;
    buffer_add(&format->text, text_ends(format->text.data, "{") ? "" : ", ");
    if (format_is_full(format)) {
        buffer_add(&format->text, "...");
        return false;
    }
    buffer_format(&format->text, "%s = ", member->name);
    format_member(format, member);
    return true;
}

static void format_std_string(struct format *format, struct object first, Dwarf_Die *element,
                              uint64_t length) {
    format_string(format, first, length, false);
}

static void format_std_vector(struct format *format, struct object first, Dwarf_Die *element,
                              uint64_t end) {
    uint64_t size = type_size(element), bytes = end - first.address;
    if (!size || end < first.address || bytes % size) {
        buffer_format(&format->text, "vector from 0x%" PRIx64 " to 0x%" PRIx64, first.address, end);
        return;
    }
    buffer_format(&format->text, "vector[%" PRIu64 "]", bytes / size);
    format_elements(format, first, element, bytes / size, size);
}

// The containers of libstdc++ and libc++ that are a pointer and one more word.
static const struct container {
    const char *type_prefix, *pointer, *word;
    void (*write)(struct format *format, struct object first, Dwarf_Die *element, uint64_t word);
} containers[] = {
    {"basic_string<char,", "_M_p", "_M_string_length", format_std_string},
    {"basic_string_view<char,", "_M_str __data __data_", "_M_len __size __size_",
     format_std_string},
    {"vector<", "_M_start __begin_", "_M_finish __end_", format_std_vector},
};

static bool format_container(struct format *format, struct object object, Dwarf_Die *type,
                             const struct container *container) {
    const char *name = dwarf_diename(type);
    struct member pointer, other;
    Dwarf_Die element;
    uint64_t first, word;
    if (!name || !text_starts(name, container->type_prefix) ||
        !member_find(object, type, container->pointer, &pointer) ||
        !member_find(object, type, container->word, &other) ||
        dwarf_tag(&pointer.type) != DW_TAG_pointer_type || !die_type(&pointer.type, &element))
        return false;
    if (!format_absence(format, object_read_integer(pointer.object, WORD_SIZE, false, &first)) &&
        !format_absence(format, object_read_integer(other.object, WORD_SIZE, false, &word)))
        container->write(format, object_in_memory(object, first), &element, word);
    return true;
}

void format_structure(struct format *format, struct object object, Dwarf_Die *type) {
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (format_container(format, object, type, &containers[i]))
            return;
    if (!object.assembled && format_absence(format, object_read(object, &(char){0}, 1)))
        return;
    if (dwarf_hasattr(type, DW_AT_declaration)) {
        buffer_add(&format->text, "<of a type that the debug information leaves out>");
    } else if (format->braces >= BRACE_LIMIT) {
        buffer_add(&format->text, "{...}");
    } else {
        buffer_add(&format->text, "{");
        format->braces++;
        members_visit(object, type, add_member, format);
        format->braces--;
        buffer_add(&format->text, "}");
    }
}
