// What a command line runs is one of its words, or the end of one.
#include "common/python_command.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {"python -u -m a.b c", "python3 -W x -Xy -- a.py",
                                  "python --check-hash-based-pycs never -umx", NULL};
const unsigned fuzz_rounds = 50000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *line = memory_copy(data, size);
    for (size_t i = 0; i < size; i++)
        if (line[i] == ' ')
            line[i] = '\0';
    const char *target = python_command_target(line, size + 1);
    CHECK(!target || (target > line && target + strlen(target) <= line + size));
    return 0;
}
