// Any bytes, as a record of either compiler, give verdicts that are complete, or none.
#include <sys/mman.h>
#include <unistd.h>

#include "common/files.h"
#include "gather/loops/opt_record.h"
#include "tests/fuzz/fuzz.h"

#define PLACE "\"function\": \"f\", \"location\": {\"file\": \"a.c\", \"line\": 3}"
// zlib passes on what is not compressed.
const char *const fuzz_seeds[] = {
    "[{\"format\": \"1\"}, [{\"id\": \"0x1\"}], [{\"kind\": \"scope\", \"message\": "
    "[\"=== analyze_loop_nest ===\\n\"], \"children\": [{\"kind\": \"failure\", \"message\": "
    "[\"no [\\\"way\\\\\"]}, {\"kind\": \"failure\", \"message\": [], " PLACE "}, "
    "{\"kind\": \"failure\", \"message\": [\"bad data.\"]}, {\"kind\": \"note\", \"message\": "
    "[\"Re-trying analysis\"]}]}, {\"kind\": \"failure\", \"message\": [\"not vectorized: x \", "
    "{\"stmt\": \"y\"}]}, {\"kind\": \"failure\", \"message\": [\"couldn't vectorize "
    "loop\"], " PLACE "}]]",
    "[{}, [], [{\"kind\": \"success\", \"message\": [\"loop vectorized using 16\\n\"], " PLACE
    ", \"inlining_chain\": [{\"fndecl\": \"g\"}, {\"site\": {\"line\": 9}}]}]]",
#if HAVE_LIBYAML
    "--- !Analysis\nPass: loop-vectorize\nName: Why\nDebugLoc: { File: a.c, Line: 4 }\n"
    "Function: &f f\nArgs:\n  - String: 'loop not vectorized: '\n  - String: *f\n...\n"
    "--- !Missed\nPass: loop-vectorize\nDebugLoc: { File: a.c, Line: 3 }\nFunction: f\n...\n",
    "--- !Passed\nPass: licm\n...\n--- !Passed\nPass: loop-vectorize\nName: Vectorized\n"
    "DebugLoc: { File: 'a.c', Line: 3 }\nFunction: f\nArgs: [{String: 'a (b)'}]\n...\n",
#endif
    NULL};
const unsigned fuzz_rounds = 5000;

static bool wants_all(const char *function) {
    return true;
}

static bool is_seed(const uint8_t *data, size_t size) {
    for (const char *const *seed = fuzz_seeds; *seed; seed++)
        if (strlen(*seed) == size && memcmp(*seed, data, size) == 0)
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_CLOSE int file = memfd_create("record", 0);
    struct record_query query = {wants_all, INT64_MAX};
    verdict_list verdicts = {0};
    CHECK(file_write_all(file, data, size) && lseek(file, 0, SEEK_SET) == 0);
    enum record_outcome of_gcc = gcc_record_read(file, query, &verdicts);
    CHECK(lseek(file, 0, SEEK_SET) == 0);
    enum record_outcome of_clang = clang_record_read(file, query, &verdicts);
    ARRAY_EACH (verdict, verdicts)
        CHECK(verdict->file && verdict->function && verdict->line);
    if (is_seed(data, size))
        CHECK((of_gcc == RECORD_READ) != (of_clang == RECORD_READ) && verdicts.count == 1 &&
              verdicts.items[0].remark);
    free(verdicts.items);
    return 0;
}
