// What a line at the prompt for several ranks means.
#include "debugger-glue/client/command.h"
#include "tests/support/support.h"

static void commands_are_known_as_gdb_abbreviates_them(void **state) {
    static const struct {
        const char *line;
        enum command_kind kind;
    } cases[] = {{"", COMMAND_NOTHING},         {"  # note", COMMAND_NOTHING},
                 {"p/x n", COMMAND_PRINT},      {"prin n", COMMAND_PRINT},
                 {"printf \"a\"", COMMAND_GDB}, {"ptype n", COMMAND_GDB},
                 {"c", COMMAND_RESUME},         {"contin 3", COMMAND_RESUME},
                 {"condition 1", COMMAND_GDB},  {"continue-any", COMMAND_CONTINUE_ANY},
                 {"i lo", COMMAND_VARIABLES},   {"info line", COMMAND_GDB},
                 {"where", COMMAND_BACKTRACE},  {"bt -internals", COMMAND_BACKTRACE},
                 {"bt full", COMMAND_GDB},      {"f 2", COMMAND_GDB},
                 {"focus 0-3", COMMAND_FOCUS},  {"help", COMMAND_HELP},
                 {"help break", COMMAND_GDB},   {"q", COMMAND_QUIT},
                 {"kill", COMMAND_GDB},         {"python print(1)", COMMAND_GDB},
                 {"!hostname", COMMAND_GDB},    {"return", COMMAND_GDB}};
    for (ROWS(row, cases))
        assert_int_equal(command_parse(row->line).kind, row->kind);
    assert_text(command_parse(" focus  0-3").argument, "0-3");
    assert_true(command_parse("n").repeats);
    assert_false(command_parse("c").repeats);
    assert_true(command_parse("x/4gx p").formatted);
}

static void what_would_do_harm_or_hang_is_refused(void **state) {
    const char *const lines[] = {"r",
                                 "start",
                                 "k",
                                 "attach 1",
                                 "commands 1",
                                 "python",
                                 "while 1",
                                 "continue &",
                                 "layout src",
                                 "p 1\np 2",
                                 repeated("x", COMMAND_LIMIT + 1)};
    for (ROWS(line, lines)) {
        assert_int_equal(command_parse(*line).kind, COMMAND_REFUSED);
        assert_non_null(command_parse(*line).refusal);
    }
}

static void answers_are_tidied(void **state) {
    static const struct {
        const char *line, *answer, *shown;
    } cases[] = {{"print step", "$12 = 7\n", "step = 7\n"},
                 {"p/x a[1] / 2", "$1 = 0x7\n", "a[1] / 2 = 0x7\n"},
                 {"p -pretty -- -s", "$1 = {\n  $2\n}\n", "-s = {\n  $2\n}\n"},
                 {"p", "$3 = 7\n", "$3 = 7\n"},
                 {"c", "Continuing.\n\n[Switching to Thread 1]\nBreakpoint 1\n", "Breakpoint 1\n"}};
    for (ROWS(row, cases)) {
        struct command command = command_parse(row->line);
        assert_text(keep(command_tidy_answer(&command, row->answer)), row->shown);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_are_known_as_gdb_abbreviates_them),
        cmocka_unit_test(what_would_do_harm_or_hang_is_refused),
        cmocka_unit_test(answers_are_tidied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
