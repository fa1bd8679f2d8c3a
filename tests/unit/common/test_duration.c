// Durations.
#include "common/duration.h"
#include "tests/support/support.h"

static void reads_every_notation(void **state) {
    static const struct {
        const char *text;
        nanos milliseconds;
    } cases[] = {{"0", 0},         {"2", 120000},       {"90s", 90000}, {"1.5s", 1500},
                 {".1s", 100},     {"200ms", 200},      {"5m", 300000}, {"1h", 3600000},
                 {"5:00", 300000}, {"1:05:01", 3901000}};
    for (ROWS(row, cases)) {
        nanos duration = -1;
        assert_true(duration_parse(row->text, 60 * SECOND, &duration, NULL));
        assert_int_equal(duration, row->milliseconds * MILLISECOND);
    }
}

static void refuses_the_rest_and_quotes_it(void **state) {
    const char *texts[] = {"",    ".",  "s",    "-1",      "1e3",   "inf",  "0x10",
                           "5 m", "1:", "1:60", "1:2:3:4", "1:00s", "367d", repeated("9", 400)};
    for (ROWS(text, texts)) {
        nanos duration = 7;
        struct error error;
        assert_false(duration_parse(*text, SECOND, &duration, &error));
        assert_int_equal(duration, 7);
        assert_contains(error.text, *text);
    }
}

static void writes_in_a_fitting_unit(void **state) {
    assert_text(duration_format(250 * MILLISECOND).text, "0.25 s");
    assert_text(duration_format(42 * SECOND).text, "42 s");
    assert_text(duration_format(300 * SECOND).text, "5 min");
    assert_text(duration_format(12600 * SECOND).text, "3.5 h");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_notation),
        cmocka_unit_test(refuses_the_rest_and_quotes_it),
        cmocka_unit_test(writes_in_a_fitting_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
