// A text is refused with a reason, or gives a set that survives being written and read.
#include "tests/fuzz/fuzz.h"
#include "tree-merge/rankset/rankset.h"

const char *const fuzz_seeds[] = {"0-3,7", "[0-3, 7]",       "0..3", "0-62:2",
                                  "all",   "9,1-40:3,2-8,5", NULL};
const unsigned fuzz_rounds = 10000;

// Joining different strides takes time for each rank, so long ranges only slow the search.
static bool is_slow(const char *text) {
    bool strided = false, large = false;
    for (size_t digits = 0; *text; text++) {
        digits = *text >= '0' && *text <= '9' ? digits + 1 : 0;
        large |= digits > 4;
        strided |= *text == ':';
    }
    return strided && large;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = memory_copy(data, size);
    AUTO_RANKSET rankset *set = NULL;
    AUTO_RANKSET rankset *copy = NULL;
    struct error error = {""};
    if (is_slow(text))
        return 0;
    if (!rankset_parse(text, RANK_LIMIT, &set, &error)) {
        CHECK(!set && error.text[0]);
        return 0;
    }
    AUTO_FREE char *canonical = rankset_format(set);
    CHECK(rankset_parse(canonical, 0, &copy, NULL));
    CHECK(rankset_equal(set, copy) && rankset_count(set) == rankset_count(copy));
    CHECK(!set == !rankset_phrase(set, 18).text[0]);
    return 0;
}
