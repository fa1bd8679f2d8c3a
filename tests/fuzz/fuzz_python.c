// Any bytes as a line table of each format, and as the source of a script.
#include "common/memory.h"
#include "gather/python/exception.h"
#include "gather/python/source.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "\xf0\x03\x01\x01\x01\xd8\x04\x09\x88\x41\x89\x06\xe8\x02\xf8\x80\x11",
    "\x02\x01\x08\x80\x04\xff\xfe\x7f",
    "    a, b = files['(\\''].get(1, # )\n  [2]).close(3)\nreturn f(x) # g\n", NULL};
const unsigned fuzz_rounds = 5000;

static void try_table(enum line_format format, const uint8_t *data, size_t size) {
    struct line_table table = {format, 1, data, size};
    struct python_position position;
    bool is_covered = true;
    for (uint64_t offset = 0; offset < 64; offset += 2) {
        bool found = line_table_find(&table, offset, &position);
        CHECK(is_covered || !found);
        CHECK(position.line <= INT32_MAX);
        is_covered = found;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (enum line_format format = LINES_LNOTAB; format <= LINES_LOCATIONS; format++)
        try_table(format, data, size);
    AUTO_FREE char *text = memory_copy(data, size);
    for (uint32_t i = 0; i < 4 * 3 * 16 * 4; i++) {
        struct python_position position = {i % 4, i / 4 % 3, i / 12 % 16, 14 + i / 192};
        const char *callee = python_callee_in(text, position);
        CHECK(!callee || !strpbrk(callee, " \n#"));
    }
    const char *line = python_message_line(text);
    CHECK(!line || !strstr(line, "\\x0a") || strstr(text, "\\x0a"));
    return 0;
}
