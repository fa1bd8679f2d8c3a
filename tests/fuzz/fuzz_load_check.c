// Whatever the loader lists, an error that is found in it is one line.
#include "signal-handler/run/load_check.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "\tliba.so => not found\n\tlibc.so.6 => /lib/libc.so.6 (0x7f)\n\tlibb.so => not found\n",
    "a: /lib/libc.so.6: version `GLIBC_2.38' not found\nundefined symbol: f\t(./a)\n", NULL};
const unsigned fuzz_rounds = 10000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *listing = memory_copy(data, size);
    AUTO_FREE char *error = load_check_find_error(listing);
    CHECK(!error || !strpbrk(error, "\t\n"));
    return 0;
}
