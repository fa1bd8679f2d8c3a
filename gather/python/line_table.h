// Decodes the tables that map a code object's instructions to its source.
#pragma once

#include "gather/python/layout.h"

struct python_position {
    uint32_t line; // 0 for an instruction that the compiler has added
    // The whole expression, if the table tells: `end_line` is 0 otherwise. Columns count bytes of
    // UTF-8 from 0, and the end is exclusive.
    uint32_t end_line, column, end_column;
};

struct line_table {
    enum line_format format;
    int32_t first_line;
    const uint8_t *bytes;
    size_t size;
};

// For the instruction that is `offset` bytes into the code. Fails if the table does not cover it.
bool line_table_find(const struct line_table *table, uint64_t offset,
                     struct python_position *position);
