#include "gather/python/code.h"

#include "common/memory.h"
#include "gather/python/objects.h"

struct python_code python_code_read(struct python_reader *reader, uint64_t address) {
    const struct python_layout *layout = reader->layout;
    struct python_code code = {.address = address, .lines.format = layout->lines};
    python_expect(reader, strcmp(python_type_name(reader, address).text, "code") == 0);
    code.lines.first_line = python_read_int(reader, address + layout->code.first_line);
    if (layout->code.first_traceable)
        code.first_traceable =
            sizeof(uint16_t) * python_read_int(reader, address + layout->code.first_traceable);
    uint64_t name = python_read_word(reader, address + layout->code.name);
    uint64_t file = python_read_word(reader, address + layout->code.file);
    uint64_t lines = python_read_word(reader, address + layout->code.lines);
    code.function = python_name(reader, name);
    code.file = python_name(reader, file);
    code.lines.bytes = python_bytes(reader, lines, &code.lines.size);
    return code;
}

void python_code_release(struct python_code *code) {
    memory_release(&code->lines.bytes);
}

struct python_position python_code_position(struct python_reader *reader,
                                            const struct python_code *code, uint64_t offset) {
    struct python_position position;
    python_expect(reader, line_table_find(&code->lines, offset, &position));
    return position;
}
