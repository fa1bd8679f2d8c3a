// Escaping, quoting and the other string helpers.
#include "tests/support/random.h"
#include "tests/support/support.h"

static void escapes_what_could_steer_a_terminal(void **state) {
    static const struct {
        const char *text, *safe;
    } cases[] = {{"é € 😀 \\", "é € 😀 \\"},
                 {"\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f"},
                 {"\xc2\x9b", "\\xc2\\x9b"},
                 {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},
                 {"\xc0\xaf", "\\xc0\\xaf"},
                 {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
                 {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},
                 {"cut \xe2\x82", "cut \\xe2\\x82"}};
    for (ROWS(row, cases))
        assert_text(keep(text_escape(row->text, "")), row->safe);
    assert_text(keep(text_escape("a\n\tb", "\n")), "a\n\\x09b");
}

static void escaping_twice_changes_nothing(void **state) {
    struct seed seed = {1};
    for (int round = 0; round < 2000; round++) {
        char bytes[12] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(1 + roll(&seed, 255));
        const char *once = keep(text_escape(bytes, ""));
        assert_text(keep(text_escape(once, "")), once);
        assert_ptr_equal(intern(bytes), intern(once));
    }
}

static void quotes_only_what_a_shell_would_change(void **state) {
    static const struct {
        const char *word, *quoted;
    } cases[] = {{"/run/atp.4711_3-1", "/run/atp.4711_3-1"},
                 {"", "''"},
                 {"a b", "'a b'"},
                 {"$HOME", "'$HOME'"},
                 {"~", "'~'"},
                 {"it's", "'it'\\''s'"}};
    for (ROWS(row, cases))
        assert_text(keep(text_quote(row->word)), row->quoted);
}

static void matches_whole_words_and_prefixes(void **state) {
    assert_true(text_among("sh", "bash sh mpi*"));
    assert_true(text_among("mpirun", "bash sh mpi*"));
    assert_false(text_among("shell", "bash sh mpi*"));
    assert_false(text_among("ba", "bash sh mpi*"));
    assert_false(text_among("", "bash sh mpi*"));
}

static void numbers_are_whole_and_within_their_limit(void **state) {
    static const char *const refused[] = {NULL, "", "-1", "+1", " 1", "1x", "18446744073709551616"};
    uint64_t number = 0;
    for (ROWS(text, refused))
        assert_false(text_number(*text, UINT64_MAX, &number));
    assert_false(text_number("11", 10, &number));
    assert_true(text_number("10", 10, &number));
    assert_int_equal(number, 10);
}

static void long_text_is_cut_between_characters(void **state) {
    assert_text(short_format("x%s", repeated("é", 200)).text,
                keep(text_format("x%s...", repeated("é", 125))));
    assert_text(intern(repeated("€", INTERN_LIMIT)), repeated("€", INTERN_LIMIT / 3));
}

static void formatting_grows_a_buffer_at_any_length(void **state) {
    for (size_t length = 0; length < 200; length++)
        assert_text(keep(text_format("%s", repeated("x", length))), repeated("x", length));
}

static void sizes_take_a_fitting_unit(void **state) {
    assert_text(size_phrase(512).text, "512 bytes");
    assert_text(size_phrase(8 << 20).text, "8 MiB");
    assert_text(size_phrase(3 << 29).text, "1.5 GiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escapes_what_could_steer_a_terminal),
        cmocka_unit_test(escaping_twice_changes_nothing),
        cmocka_unit_test(quotes_only_what_a_shell_would_change),
        cmocka_unit_test(matches_whole_words_and_prefixes),
        cmocka_unit_test(numbers_are_whole_and_within_their_limit),
        cmocka_unit_test(long_text_is_cut_between_characters),
        cmocka_unit_test(formatting_grows_a_buffer_at_any_length),
        cmocka_unit_test(sizes_take_a_fitting_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
