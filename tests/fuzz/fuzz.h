// What a fuzz harness defines. Linked with driver.c, it is a quick test that tries the same inputs
// on every run. To search with libFuzzer instead (here with the harness for reports):
//
//   export CC=clang CFLAGS=-fsanitize=fuzzer-no-link
//   meson setup build-fuzz -Db_sanitize=address,undefined -Db_lundef=false
//   ninja -C build-fuzz tests/fuzz/fuzz_report tests/fuzz/libfuzzer_report
//   build-fuzz/tests/fuzz/fuzz_report --write-seeds build-fuzz/corpus
//   build-fuzz/tests/fuzz/libfuzzer_report -max_total_time=60 build-fuzz/corpus
#pragma once

#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Valid inputs to start from, ending with NULL.
extern const char *const fuzz_seeds[];
// For a binary format, `fuzz_seeds` is empty, and the harness defines this to make its one seed.
void fuzz_binary_seed(struct buffer *seed) __attribute__((weak));
// How many mutations the driver tries.
extern const unsigned fuzz_rounds;

#define CHECK(condition) \
    ((condition) \
         ? (void)0 \
         : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), abort()))
