// The formats are described in CPython's Objects/lnotab_notes.txt and, since 3.11, in
// Objects/locations.md or InternalDocs/code_objects.md.
#include "gather/python/line_table.h"

static uint32_t as_line(int64_t number) {
    return number > 0 && number <= INT32_MAX ? (uint32_t)number : 0;
}

static bool find_in_lnotab(const struct line_table *table, uint64_t offset,
                           struct python_position *position) {
    int64_t line = table->first_line;
    uint64_t start = 0;
    for (size_t i = 0; i + 1 < table->size && (start += table->bytes[i]) <= offset; i += 2)
        line += (int8_t)table->bytes[i + 1];
    position->line = as_line(line);
    return true;
}

static bool find_in_ranges(const struct line_table *table, uint64_t offset,
                           struct python_position *position) {
    enum { NO_LINE = -128 };
    int64_t line = table->first_line;
    uint64_t end = 0;
    for (size_t i = 0; i + 1 < table->size; i += 2) {
        int step = (int)(int8_t)table->bytes[i + 1];
        line += step == NO_LINE ? 0 : step;
        end += table->bytes[i];
        if (offset < end) {
            position->line = step == NO_LINE ? 0 : as_line(line);
            return true;
        }
    }
    return false;
}

struct location_cursor {
    const uint8_t *at, *end;
    int64_t line;
    bool overran;
};

static uint8_t next_byte(struct location_cursor *cursor) {
    cursor->overran |= cursor->at == cursor->end;
    return cursor->overran ? 0 : *cursor->at++;
}

static uint32_t next_unsigned(struct location_cursor *cursor) {
    enum { BITS = 6, CONTINUES = 1 << BITS };
    uint32_t number = 0;
    uint8_t byte = CONTINUES;
    for (unsigned shift = 0; byte & CONTINUES && shift < 32; shift += BITS) {
        byte = next_byte(cursor);
        number |= (uint32_t)(byte & (CONTINUES - 1)) << shift;
    }
    return number;
}

static int64_t next_signed(struct location_cursor *cursor) {
    int64_t number = next_unsigned(cursor);
    return number & 1 ? -(number >> 1) : number >> 1;
}

// Here columns are stored plus 1, so that 0 can say that they are not known.
static struct python_position next_long_location(struct location_cursor *cursor) {
    struct python_position position = {.line = as_line(cursor->line += next_signed(cursor))};
    uint32_t end_line = as_line(cursor->line + next_unsigned(cursor));
    uint32_t column = next_unsigned(cursor), end_column = next_unsigned(cursor);
    if (column && end_column)
        position = (struct python_position){position.line, end_line, column - 1, end_column - 1};
    return position;
}

static struct python_position next_location(struct location_cursor *cursor, unsigned form) {
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LOCATION = 15 };
    if (form == NO_LOCATION)
        return (struct python_position){0};
    if (form == LONG)
        return next_long_location(cursor);
    if (form == NO_COLUMNS)
        return (struct python_position){.line = as_line(cursor->line += next_signed(cursor))};
    uint32_t line = as_line(cursor->line += form >= ONE_LINE ? form - ONE_LINE : 0);
    uint32_t byte = next_byte(cursor);
    if (form >= ONE_LINE)
        return (struct python_position){line, line, byte, next_byte(cursor)};
    uint32_t column = form << 3 | byte >> 4;
    return (struct python_position){line, line, column, column + (byte & 15)};
}

static bool find_in_locations(const struct line_table *table, uint64_t offset,
                              struct python_position *position) {
    enum { STARTS_ENTRY = 128, INSTRUCTION_SIZE = 2 };
    struct location_cursor cursor = {table->bytes, table->bytes + table->size, table->first_line,
                                     false};
    for (uint64_t end = 0; end <= offset;) {
        uint8_t head = next_byte(&cursor);
        if (!(head & STARTS_ENTRY))
            return false;
        end += INSTRUCTION_SIZE * ((head & 7) + 1ULL);
        *position = next_location(&cursor, head >> 3 & 15);
    }
    return !cursor.overran;
}

bool line_table_find(const struct line_table *table, uint64_t offset,
                     struct python_position *position) {
    static bool (*const finders[])(const struct line_table *, uint64_t,
                                   struct python_position *) = {
        [LINES_LNOTAB] = find_in_lnotab,
        [LINES_RANGES] = find_in_ranges,
        [LINES_LOCATIONS] = find_in_locations,
    };
    *position = (struct python_position){0};
    return finders[table->format](table, offset, position);
}
