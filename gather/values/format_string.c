#include "gather/values/format.h"

enum { SHOWN_CHARACTERS = 120, SHOWN_IN_BRACES = 40, EXAMINED_CHARACTERS = 4096 };

// The report escapes all else that could steer a terminal.
static void add_character(struct buffer *text, char character) {
    static const char special[] = "\"\\\n\t\r", letters[] = "\"\\ntr";
    const char *found = character ? strchr(special, character) : NULL;
    if (found)
        buffer_format(text, "\\%c", letters[found - special]);
    else if (character)
        buffer_append(text, &character, 1);
    else
        buffer_add(text, "\\x00");
}

// A string in memory may end just before a page that cannot be read.
static size_t read_some(struct object object, char *characters, size_t most) {
    size_t count = 0;
    if (!object.assembled)
        return activation_read(object.evaluation.activation, object.address, characters, most);
    while (count < most &&
           object_read(object_part(object, count), characters + count, 1) == PRESENT)
        count++;
    return count;
}

// Fortran pads its strings with blanks, which are left out.
void format_string(struct format *format, struct object object, uint64_t length,
                   bool is_terminated) {
    char characters[EXAMINED_CHARACTERS];
    size_t shown = format->braces ? SHOWN_IN_BRACES : SHOWN_CHARACTERS;
    if (length && format_absence(format, object_read(object, characters, 1)))
        return;
    size_t most = MIN(length, format->is_fortran ? sizeof characters : shown + 1);
    size_t count = read_some(object, characters, most);
    const char *zero = is_terminated ? memchr(characters, '\0', count) : NULL;
    bool is_whole = zero || count == length;
    count = zero ? (size_t)(zero - characters) : count;
    while (format->is_fortran && count && characters[count - 1] == ' ')
        count--;
    buffer_add(&format->text, "\"");
    for (size_t i = 0; i < MIN(count, shown); i++)
        add_character(&format->text, characters[i]);
    buffer_add(&format->text, is_whole && count <= shown ? "\"" : "\"...");
}

void format_fortran_string(struct format *format, struct object object, Dwarf_Die *type) {
    uint64_t length;
    struct object data = object;
    if (format_find_data(format, &data, type) &&
        !format_absence(format, object_string_length(object, type, &length)))
        format_string(format, data, (int64_t)length < 0 ? 0 : length, false);
}
