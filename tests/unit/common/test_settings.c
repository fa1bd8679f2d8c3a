// The ATP_* variables.
#include "common/settings.h"
#include "tests/support/support.h"

static void unset_all(void) {
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        unsetenv(setting->variable);
}

static void an_empty_variable_gives_the_default(void **state) {
    struct settings settings;
    for (const struct setting *setting = setting_table; setting->variable; setting++)
        setenv(setting->variable, "", 1);
    assert_true(settings_read(&settings, NULL));
    assert_false(settings.enabled);
    assert_int_equal(settings.max_analysis_time, 30 * SECOND);
    assert_int_equal(settings.fanout, 32);
    assert_int_equal(settings.ignored, 0);
    assert_null(settings.output_dir);
}

static void reads_times_and_sizes_in_their_own_units(void **state) {
    struct settings settings;
    unset_all();
    setenv("ATP_HOLD_TIME", "2", 1);
    setenv("ATP_HANG_TIMEOUT", "2", 1);
    setenv("ATP_MAX_CORE_SIZE", "3GiB", 1);
    assert_true(settings_read(&settings, NULL));
    assert_int_equal(settings.hold_time, 120 * SECOND);
    assert_int_equal(settings.hang_timeout, 2 * SECOND);
    assert_int_equal(settings.max_core_size, 3ULL << 30);
    static const char *const bad[] = {"G", "3X", "3Gb", "-1", "99999999999T"};
    for (ROWS(size, bad)) {
        setenv("ATP_MAX_CORE_SIZE", *size, 1);
        assert_false(settings_read(&settings, NULL));
    }
}

static void reads_values(void **state) {
    struct settings settings;
    unset_all();
    setenv("ATP_ENABLED", "1", 1);
    setenv("ATP_MAX_ANALYSIS_TIME", "90", 1);
    setenv("ATP_IGNORE", "abort, exit", 1);
    setenv("ATP_OUTPUT_DIR", "/scratch", 1);
    assert_true(settings_read(&settings, NULL));
    assert_true(settings.enabled);
    assert_int_equal(settings.max_analysis_time, 90 * SECOND);
    assert_int_equal(settings.ignored, 1U << TRIGGER_ABORT | 1U << TRIGGER_EXIT);
    assert_text(keep(settings_output_dir(&settings)), "/scratch");
}

static void a_bad_value_is_named_and_spoils_nothing_else(void **state) {
    static const struct {
        const char *variable, *value;
    } cases[] = {{"ATP_ENABLED", "maybe"},
                 {"ATP_MAX_ANALYSIS_TIME", "soon"},
                 {"ATP_MAX_ANALYSIS_TIME", "10ms"},
                 {"ATP_IGNORE", "abort,request"},
                 {"ATP_FANOUT", "1"}};
    for (ROWS(row, cases)) {
        struct settings settings;
        struct error error;
        unset_all();
        setenv(row->variable, row->value, 1);
        setenv("ATP_STATE_DIR", "/state", 1);
        assert_false(settings_read(&settings, &error));
        assert_contains(error.text, row->variable);
        assert_text(settings.state_dir, "/state");
        assert_int_equal(settings.max_analysis_time, 30 * SECOND);
        assert_int_equal(settings.ignored, 0);
        assert_int_equal(settings.fanout, 32);
    }
}

static void the_state_directory_follows_xdg(void **state) {
    struct settings settings = {0};
    setenv("HOME", "/home/u", 1);
    setenv("XDG_STATE_HOME", "/xdg", 1);
    assert_text(keep(settings_state_dir(&settings)), "/xdg/atp");
    setenv("XDG_STATE_HOME", "relative", 1);
    assert_text(keep(settings_state_dir(&settings)), "/home/u/.local/state/atp");
    settings.state_dir = "/chosen";
    assert_text(keep(settings_state_dir(&settings)), "/chosen");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_variable_gives_the_default),
        cmocka_unit_test(reads_times_and_sizes_in_their_own_units),
        cmocka_unit_test(reads_values),
        cmocka_unit_test(a_bad_value_is_named_and_spoils_nothing_else),
        cmocka_unit_test(the_state_directory_follows_xdg),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
