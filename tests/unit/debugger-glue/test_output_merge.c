// Merging the answers of several ranks.
#include "debugger-glue/client/output_merge.h"
#include "tests/support/support.h"

// The answers are those of ranks 0, 1...
#define MERGED(option, ...) \
    merged((struct output_merge){option}, (const char *[]){__VA_ARGS__, NULL})

static const char *merged(struct output_merge merge, const char *const *answers) {
    struct buffer text = {0};
    for (uint32_t rank = 0; answers[rank]; rank++)
        output_merge_add(&merge, rank, answers[rank]);
    output_merge_write(&merge, &text);
    return keep(buffer_take(&text));
}

static void equal_answers_are_printed_once(void **state) {
    assert_text(MERGED(0, "s = 12\n", "s = 12\n", "s = 12", "", "s = 11\n", "s = 12\n"),
                "[0-2,5]: s = 12\n[4]: s = 11\n");
    assert_text(MERGED(0, "a\n\nb\n", "a\n\nc\n"), "[0]: a\n[0]:\n[0]: b\n[1]: a\n[1]:\n[1]: c\n");
}

static void only_what_always_differs_is_overlooked(void **state) {
    assert_text(MERGED(0, "p = 0x55d0c0de1000", "p = 0x7f1200000010", "p = 0x0", "p = 0x18"),
                "[0-1]: p = 0x...\n[2]: p = 0x0\n[3]: p = 0x18\n");
    assert_text(MERGED(0, "p = 0x55d0c0de1000", "p = 0x55d0c0de1000"),
                "[0-1]: p = 0x55d0c0de1000\n");
    assert_text(MERGED(0, "[Inferior 1 (process 7) exited]", "[Inferior 1 (process 81) exited]"),
                "[0-1]: [Inferior 1 (process ...) exited]\n");
    assert_text(MERGED(0, "\"\\\" (process 7)\"", "\"\\\" (process 8)\""),
                "[0]: \"\\\" (process 7)\"\n[1]: \"\\\" (process 8)\"\n");
    assert_text(MERGED(.exact = true, "0x55d0c0de1000", "0x55d0c0de2000"),
                "[0]: 0x55d0c0de1000\n[1]: 0x55d0c0de2000\n");
}

static void variables_are_merged_one_by_one(void **state) {
    assert_text(MERGED(.by_variable = true, "i = 0\nn = 9\ns = {\n  a = 1\n}\n",
                       "i = 1\nn = 9\ns = {\n  a = 1\n}\n", "No locals.\n"),
                "[0]: i = 0\n[1]: i = 1\n[0-1]: n = 9\n[0-1]: s = {\n[0-1]:   a = 1\n[0-1]: }\n"
                "[2]: No locals.\n");
    assert_text(MERGED(.by_variable = true, "i = 0\ni = 0\n"), "[0]: i = 0\n[0]: i = 0\n");
}

static void answers_cannot_steer_the_terminal(void **state) {
    assert_text(MERGED(0, "12\t\033[2J\r\a\xff"), "[0]: 12\t\\x1b[2J\\x0d\\x07\\xff\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_answers_are_printed_once),
        cmocka_unit_test(only_what_always_differs_is_overlooked),
        cmocka_unit_test(variables_are_merged_one_by_one),
        cmocka_unit_test(answers_cannot_steer_the_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
