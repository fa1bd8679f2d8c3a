#include "gather/values/statement.h"
#include "tests/support/support.h"

static void assert_each(const struct statement *statement, const char *names, bool expected) {
    AUTO_FREE char *copy = text_copy(names);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        if (statement_names(statement, name) != expected)
            fail_msg("%s %s", name, expected ? "is missed" : "is taken for a name");
}

static void test_names(void **state) {
    static const struct {
        const char *file, *source;
        uint32_t line;
        const char *named, *others;
    } rows[] = {
        {"a.c", "before;\ncells[i] = 1e5; // n\nafter;", 2, "cells i", "before after n e5 cell I"},
        {"a.c", "puts(\"a \\\" b\" /* c */, d, 'e');", 1, "puts d", "a b c e"},
        {"a.c", "g -> origin.x = p[k].mass % n;", 1, "g g->origin g->origin.x p k n",
         "origin x mass k.mass p.mass"},
        {"a.c", "x;\nsend(a,\n b,\n c);\ny;", 2, "a b c", "x y"},
        {"a.c", "x;\nsend(a,\n b,\n c);\ny;", 4, "a b c", "x y"},
        {"a.F90", "x\nA = m%W(i) + & ! n\n  b // c\ny", 3, "a m m%w i b c", "x y w n"},
        {"a.py", "t = s.u // v  # w", 1, "t s s.u v", "u w"},
        {"a.c", "a(\"open\\", 1, "a", "open"},
    };
    for (ROWS(row, rows)) {
        AUTO_FREE struct statement *statement = statement_parse(row->source, row->line, row->file);
        assert_each(statement, row->named, true);
        assert_each(statement, row->others, false);
    }
}

static void test_a_line_past_the_end_names_nothing(void **state) {
    AUTO_FREE struct statement *statement = statement_parse("a;\nb(\n", 3, "a.c");
    assert_each(statement, "a b", false);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_names),
                                       cmocka_unit_test(test_a_line_past_the_end_names_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
