// Which of the lines that a rank has printed are taken for its reason.
#include <stdio.h>

#include "gather/snapshot/last_words.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"

#define GFORTRAN "main _gfortran_stop!/lib/libgfortran.so.5 exit" LIBC
#define PLAIN "main exit" LIBC

static struct last_words words_of(const char *stack, const char *standard, const char *errors,
                                  nanos standard_time) {
    AUTO_REPORT struct report *report = report_create();
    AUTO_FREE struct rank_output *output = NEW(struct rank_output, 1);
    snprintf(output->text[OUTPUT_STANDARD], sizeof output->text[0], "%s", standard);
    snprintf(output->text[OUTPUT_ERROR], sizeof output->text[0], "%s", errors);
    output->times[OUTPUT_STANDARD] = standard_time;
    return last_words_of_ending(output, &report->tree, add_stack(report, ROLE_LEAD, "0", stack));
}

static void the_reason_is_found_among_other_lines(void **state) {
    static const struct {
        const char *stack, *standard, *errors, *text;
        bool is_reason;
    } cases[] = {
        {PLAIN, "", "", NULL, false},
        {PLAIN, "step 1\r\nstep 2\r\n\n", "", "step 2", false},
        {PLAIN, "step 2\n", "no such grid\n", "no such grid", false},
        {PLAIN, "step 2\nERROR: Unknown command\nLast command: fo\n", "a warning\n",
         "ERROR: Unknown command; Last command: fo", false},
        {PLAIN, "",
         "[0]LIB ERROR: ---------- Error Message ----------\n[0]LIB ERROR: Out of range\n"
         "[0]LIB ERROR: Index 9\n[0]LIB ERROR: #1 main() at a.c:9\n",
         "[0]LIB ERROR: Out of range; Index 9", false},
        {PLAIN, "", "------------\nFatal error:\nToo many warnings\n\nSee the manual\n",
         "Fatal error: Too many warnings", false},
        {PLAIN, "", "Fatal error:\nNo such file\nTips are at http://a.org/Errors\n",
         "Fatal error: No such file", false},
        {PLAIN, "", "ERROR: f()\nNo pivot\nTo go on, change the error handler\n",
         "ERROR: f(); No pivot", false},
        {PLAIN, "Error: 0.5\nthe error has grown\n", "", "the error has grown", false},
        {PLAIN, "error: 0.1\nerror: 2e-05\n", "", "error: 2e-05", false},
        {PLAIN, "error 1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n", "", "14", false},
        {PLAIN, "", "\033[31mred\n", "\\x1b[31mred", false},
        {GFORTRAN, "",
         "At line 4 of file a.f90\nFortran runtime error: End of file\n\n"
         "Error termination. Backtrace:\n#0  0x7f in ???\n",
         "Fortran runtime error: End of file; At line 4 of file a.f90", true},
        {GFORTRAN, " too coarse\n", "ERROR STOP 1\n\nError termination. Backtrace:\n#0  0x7f\n",
         "too coarse", false},
        {PLAIN, "", "libgomp: Invalid value\n", "libgomp: Invalid value", false},
    };
    for (ROWS(row, cases)) {
        struct last_words words = words_of(row->stack, row->standard, row->errors, 0);
        assert_text(words.text, row->text);
        assert_int_equal(words.is_reason, row->is_reason);
    }
}

static void the_places_are_those_from_the_error_on(void **state) {
    const char *errors = "warning at old.c:1\n[n1.site:77] ERROR: no pivot\n"
                         "#1 lu() at ./src/lu.F90:12\n#2 main() at my-app.cpp:9, in.txt:3 .c:4\n";
    assert_text(words_of(PLAIN, "", errors, 0).places, "lu.F90:12 my-app.cpp:9 ");
    assert_null(words_of(PLAIN, "", "at a.c:1\n", 0).places);
}

static void an_old_error_is_not_the_reason(void **state) {
    assert_text(words_of(PLAIN, "step 9\n", "error: no GPU\n", 60 * SECOND).text, "step 9");
}

static void a_long_line_is_cut_between_characters(void **state) {
    const char *text = words_of(PLAIN, keep(text_format("a%s", repeated("é", 900))), "", 0).text;
    assert_true(strlen(text) < 410 && text_ends(text, "é..."));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reason_is_found_among_other_lines),
        cmocka_unit_test(the_places_are_those_from_the_error_on),
        cmocka_unit_test(an_old_error_is_not_the_reason),
        cmocka_unit_test(a_long_line_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
