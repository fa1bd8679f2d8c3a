// Reading and writing GDB/MI.
#include "debugger-glue/gdb/mi.h"
#include "tests/support/support.h"

static void records_are_told_apart(void **state) {
    static const struct {
        const char *line;
        enum mi_kind kind;
        uint64_t token;
        const char *text;
    } cases[] = {{"(gdb) ", MI_PROMPT, 0, NULL},
                 {"12^done", MI_RESULT, 12, "done"},
                 {"*running,thread-id=\"all\"\r", MI_EXEC, 0, "running"},
                 {"=thread-group-exited,id=\"i1\"", MI_NOTIFY, 0, "thread-group-exited"},
                 {"~\"a \\\"b\\\"\\t\\\\\\n\"", MI_CONSOLE, 0, "a \"b\"\t\\\n"},
                 {"&\"\\303\\251\\e\\000.\"", MI_LOG, 0, "\303\251\033\\x00."},
                 {"@\"\"", MI_TARGET, 0, ""}};
    for (ROWS(row, cases)) {
        AUTO(mi_record_release) struct mi_record record;
        assert_true(mi_parse(row->line, &record));
        assert_int_equal(record.kind, row->kind);
        assert_int_equal(record.token, row->token);
        assert_text(record.text, row->text);
    }
}

static void values_nest(void **state) {
    AUTO(mi_record_release) struct mi_record record;
    require(mi_parse("*stopped,frame={func=\"f\",args=[{name=\"x\"},{}]},{n=\"1.1\"},core=\"3\"",
                     &record));
    const struct mi_value *frame = mi_member(&record.results, "frame");
    const struct mi_value *arguments = mi_member(frame, "args");
    assert_text(mi_text(frame, "func"), "f");
    assert_int_equal(arguments->items.count, 2);
    assert_text(mi_text(&arguments->items.items[0], "name"), "x");
    assert_text(mi_text(&record.results, "core"), "3");
    assert_text(mi_text(&record.results, "frame"), NULL);
    assert_null(mi_member(&record.results, "func"));
}

static void other_text_is_no_record(void **state) {
    const char *const lines[] = {
        "",           "n3",
        "12",         "* 1 Thread",
        "~\"open",    "~\"cut\\",
        "^done,a=",   "^done,a={b=\"1\"]",
        "^done more", "(gdb) prompt",
        "=====",      keep(text_format("^done,a=%s", repeated("[", 100000)))};
    for (ROWS(line, lines)) {
        struct mi_record record;
        assert_false(mi_parse(*line, &record));
    }
}

static void a_quoted_command_is_one_line(void **state) {
    assert_text(keep(mi_quote("p \"a\\b\"\n-gdb-exit\003")),
                "\"p \\\"a\\\\b\\\"\\012-gdb-exit\\003\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_told_apart),
        cmocka_unit_test(values_nest),
        cmocka_unit_test(other_text_is_no_record),
        cmocka_unit_test(a_quoted_command_is_one_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
