// Any output of a job gives observations whose names are terminated and whose times can be
// subtracted, and a text that is no longer than its encoding allows.
#include "gather/check/observation.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "0: @atp-check rank n1 slurm 1 1 1 1 1 0 0 13 1 2 90000 1700000000 1700000001;\n",
    "@atp-check library 7:4f70656e204d5049;\nwarning\n@atp-check library 7:2076342e31;\n", NULL};
const unsigned fuzz_rounds = 20000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *output = memory_copy(data, size);
    observation_list list = observations_read(output, true);
    ARRAY_EACH (rank, list)
        CHECK(rank->host[0] && memchr(rank->host, '\0', sizeof rank->host) &&
              memchr(rank->launcher, '\0', sizeof rank->launcher) && rank->entered >= 0 &&
              rank->left >= 0);
    free(list.items);
    AUTO_FREE char *text = observation_read_text(output, TOPIC_LIBRARY);
    CHECK(strlen(text) <= size / 2);
    return 0;
}
