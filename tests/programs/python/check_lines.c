// Reads the output of line_tables.py, and prints how many positions it has found as Python does.
// The argument is Python's minor version.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gather/python/line_table.h"

static uint8_t bytes[1 << 20];

static void parse_table(char *text, struct line_table *table) {
    table->first_line = (int32_t)strtol(text, &text, 10);
    for (table->size = 0; *text == ' ' && table->size < sizeof bytes;)
        bytes[table->size++] = strtoul(text, &text, 10);
}

static bool agrees(char *text, const struct line_table *table) {
    struct python_position found;
    return line_table_find(table, strtoul(text, &text, 10), &found) &&
           found.line == strtoul(text, &text, 10) && found.end_line == strtoul(text, &text, 10) &&
           found.column == strtoul(text, &text, 10) && found.end_column == strtoul(text, &text, 10);
}

int main(int argc, char **argv) {
    struct line_table table = {.bytes = bytes};
    for (size_t i = 0; i < python_layout_count; i++)
        if (argc > 1 && python_layouts[i].minor == strtoul(argv[1], NULL, 10))
            table.format = python_layouts[i].lines;
    char *line = NULL;
    size_t room = 0, count = 0;
    bool agreed = true;
    while (agreed && getline(&line, &room, stdin) > 0)
        if (strncmp(line, "table", strlen("table")) == 0)
            parse_table(line + strlen("table"), &table);
        else if ((agreed = agrees(line + strlen("at"), &table)))
            count++;
        else
            fprintf(stderr, "in the code from line %d, wrong %s", table.first_line, line);
    free(line);
    printf("%zu\n", count);
    return !agreed;
}
