// Whatever a rank has printed, its last words are one short line.
#include "gather/snapshot/last_words.h"
#include "tests/fuzz/fuzz.h"
#include "tree-merge/model/intern.h"

const char *const fuzz_seeds[] = {
    "At line 4\nFortran runtime error: End of file\nError termination. Backtrace:\n#0\n",
    "step 1\r\n[0]ERROR: --------\n[0]ERROR: a at x/a.c:12\n[0]ERROR: b 1e-3\n \tERROR STOP 1\n",
    NULL};
const unsigned fuzz_rounds = 10000;

static bool is_short_line(const char *text) {
    return !text || (strlen(text) < 2000 && !strchr(text, '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE struct rank_output *output = NEW(struct rank_output, 1);
    AUTO(tree_release) struct tree tree;
    tree_init(&tree);
    node_id end = tree_child(&tree, ROOT, &(struct frame){.module = intern("libgfortran.so.5")});
    if (size)
        memcpy(output->text[size % OUTPUT_STREAM_COUNT], data, MIN(size, OUTPUT_TAIL_SIZE));
    CHECK(is_short_line(last_words_of_ending(output, &tree, end).text));
    CHECK(is_short_line(last_words_last_line(output)));
    return 0;
}
