// A code object: the compiled form of a function, a class's body or a module.
#pragma once

#include "gather/python/line_table.h"
#include "gather/python/reader.h"

struct python_code {
    uint64_t address;
    const char *function, *file; // interned
    struct line_table lines;
    uint64_t first_traceable; // the offset at which a call has been set up
};

// Fails the reader if there is none at the address. Release it in either case.
struct python_code python_code_read(struct python_reader *reader, uint64_t address);
void python_code_release(struct python_code *code);

// Fails the reader if the code has no instruction at that offset.
struct python_position python_code_position(struct python_reader *reader,
                                            const struct python_code *code, uint64_t offset);
