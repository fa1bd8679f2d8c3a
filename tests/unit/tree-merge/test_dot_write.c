// The .dot writer, against the rules of STAT's loader and of Graphviz.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/dot/dot.h"

static const char *dot_of(const struct report *report, bool by_function) {
    struct buffer text = {0};
    report_write_dot(report, by_function, &text);
    return keep(buffer_take(&text));
}

static const char *dot_of_stack(const char *ranks, const char *stack) {
    AUTO_REPORT struct report *report = report_create();
    add_stack(report, ROLE_LEAD, ranks, stack);
    return dot_of(report, false);
}

// Checks that no piece of a string is too long for Graphviz, and joins the continued lines.
static const char *unfolded(const char *text) {
    struct buffer joined = {0};
    for (const char *at = text; *at; at += strcspn(at, "\"\n") + 1)
        assert_in_range(strcspn(at, "\"\n"), 0, 16384);
    for (const char *line_break; (line_break = strstr(text, "\\\n")); text = line_break + 2) {
        assert_int_not_equal(line_break[2] & 0xc0, 0x80);
        buffer_append(&joined, text, line_break - text);
    }
    buffer_add(&joined, text);
    return keep(buffer_take(&joined));
}

static void writes_stats_dialect(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    const char *text = dot_of(report, false);
    assert_true(text_starts(text, "digraph G {\n\tnode [shape=record,"));
    assert_true(text_ends(text, "];\n}\n"));
    assert_contains(text, "\t0 [pos=\"0,0\", label=\"/\", fillcolor=");
    assert_contains(text, "label=\"main@solver.c:39\"");
    assert_contains(text, "function=\"main\", source=\"/src/solver.c\", line=\"39\"");
    assert_contains(text, "[label=\"[0-3,5]\", bv=\"[0-3,5]\"];");
    assert_contains(text, "epoll_wait");
    assert_int_equal(occurrences(text, "[pos="), report->tree.nodes.count);
    assert_int_equal(occurrences(text, " -> "), report->tree.nodes.count - 1);
    assert_int_equal(occurrences(text, "function=\"main\""), 2);
    assert_int_equal(occurrences(dot_of(report, true), "function=\"main\""), 1);
}

static void hostile_names_stay_inside_their_quotes(void **state) {
    const char *text = dot_of_stack("0", "a\"];{x|y}<&>\n\\");
    assert_contains(text, "label=\"a'];\\{x\\|y\\}\\<&amp;\\>/x0a/\"");
    assert_contains(text, "function=\"a'];{x|y}<&>/x0a/\"");
}

static void long_rank_lists_are_continued_in_full(void **state) {
    AUTO_RANKSET rankset *ranks = ranks_of("0-40000:2");
    assert_contains(unfolded(dot_of_stack("0-40000:2", "main")),
                    keep(text_format("bv=\"[%s]\"", keep(rankset_format_plain(ranks)))));
}

static void long_names_are_continued_between_characters(void **state) {
    const char *names[] = {repeated("<", 15000), repeated("&", 15000), repeated("€", 5000),
                           keep(text_format("%sx%s", repeated("&", 1500), repeated("é", 7000)))};
    for (ROWS(name, names))
        assert_contains(unfolded(dot_of_stack("0", *name)), *name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_stats_dialect),
        cmocka_unit_test(hostile_names_stay_inside_their_quotes),
        cmocka_unit_test(long_rank_lists_are_continued_in_full),
        cmocka_unit_test(long_names_are_continued_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
