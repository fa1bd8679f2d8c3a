#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/dot/dot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/text_tree.h"
#include "tree-merge/storage/report_load.h"

#define GRAPH(statements) "digraph G {\n0 [label=\"/\"];\n" statements "}\n"

static struct report *parsed(const char *text) {
    struct error error = {""};
    struct report *report = report_parse(text, strlen(text), &error);
    assert_text(error.text, "");
    require(report);
    return report;
}

static const char *outline_of(const char *text) {
    AUTO_REPORT struct report *report = parsed(text);
    struct buffer out = {0};
    text_tree_write(report, (struct view_options){0}, 0, &out);
    return keep(buffer_take(&out));
}

static const char *refusal_of(const char *text) {
    struct error error = {""};
    AUTO_REPORT struct report *report = report_parse(text, strlen(text), &error);
    assert_null(report);
    return keep(text_copy(error.text));
}

static const char *dot_of(const struct report *report) {
    struct buffer out = {0};
    report_write_dot(report, false, &out);
    return keep(buffer_take(&out));
}

static void the_current_dialect_is_read(void **state) {
    assert_text(
        outline_of("digraph G {\n"
                   "\tnode [shape=record,style=filled,labeljust=c,height=0.2];\n"
                   "\t-7 [label=\"\", function=\"main\", source=\"/s/a.c\", line=\":42\"];\n"
                   "\t0 [pos=\"0,0\", label=\"(null)\", function=\"/\"];\n"
                   "\t9 [function=\"f\\<int\\>\", source=\"?\", line=\":?\", pc=\"1\"];\n"
                   "\t-7 -> 9 [label=\"(null)\", bv=\"[1,\\\r\n3]\"]\n"
                   "\t0 -> -7 [label=\"4:[0...]\", bv=\"[0-3]\"]\n}"),
        "[0-3]  main  a.c:42\n"
        "[1,3]  └─ f<int>\n");
}

static void labels_are_split(void **state) {
    static const char *const cases[][2] = {{"solve@a.f90:12", "solve  a.f90:12"},
                                           {"solve@?:?", "solve"},
                                           {"poll@@GLIBC_2.2.5", "poll@@GLIBC_2.2.5"},
                                           {"/lib/liba.so+0x1f", "liba.so+0x1f"},
                                           {"operator+", "operator+"},
                                           {"(null)", "[unknown]"}};
    for (ROWS(row, cases))
        assert_text(outline_of(keep(text_format(
                        GRAPH("1 [label=\"%s\"]; 0 -> 1 [label=\"2(8):[0-1]\"];"), (*row)[0]))),
                    short_format("[0-1]  %s\n", (*row)[1]).text);
}

static void what_mpi_calls_is_internal(void **state) {
    assert_text(outline_of(GRAPH("1 [label=main] 2 [label=PMPI_Recv] 3 [label=MPIDI_Progress]"
                                 "0 -> 1 [label=\"[0]\"] 1 -> 2 [label=\"[0]\"]"
                                 "2 -> 3 [label=\"[0]\"]")),
                "[0]  main\n     └─ PMPI_Recv\n");
}

#define FORK(first, second) \
    GRAPH("1 [label=main] 2 [label=f] 3 [label=g] 0 -> 1 [label=\"100:[0-99]\"]" \
          "1 -> 2 [label=\"" first "\"] 1 -> 3 [label=\"" second "\"]")

static void abbreviated_lists_are_completed_where_that_is_certain(void **state) {
    AUTO_REPORT struct report *report = parsed(FORK("2:[1,50]", "98:[0,2-4...]"));
    assert_int_equal(report->notes.count, 0);
    assert_contains(outline_of(FORK("2:[1,50]", "98:[0,2-4...]")), "[0,2-49,51-99]  └─ g\n");
}

static void no_rank_is_guessed(void **state) {
    const char *text = FORK("40:[0,2,1...]", "60:[1](4711)");
    assert_text(outline_of(text), "[0-2]  main\n"
                                  "[1]    ├─ g\n"
                                  "       │  └─ [60 ranks in all]\n"
                                  "[0,2]  └─ f\n"
                                  "          └─ [40 ranks in all]\n");
    AUTO_REPORT struct report *report = parsed(text);
    assert_int_equal(report->size, 100);
    assert_contains(json_of(report), "abbreviates its lists of ranks");
}

static void a_crashed_task_is_a_failure(void **state) {
    AUTO_REPORT struct report *report =
        parsed(GRAPH("1 [label=\"[Task Crashed with Signal 11]\"] 2 [label=main]"
                     "0 -> 1 [label=\"[3]\"] 0 -> 2 [label=\"[0-2]\"]"));
    assert_ranks(report->suspects, "3");
    assert_contains(report->verdict, "Rank 3 died of SIGSEGV");
}

static void what_atp_writes_reads_back(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    add_stack(report, ROLE_OTHER, "0-4:2",
              keep(text_format("a<b|{c}&d> %s", repeated("x", 15000))));
    rankset_release(&report->suspects);
    AUTO_REPORT struct report *copy = parsed(dot_of(report));
    assert_text(dot_of(copy), dot_of(report));
}

static void bad_files_are_refused_by_their_cause(void **state) {
    static const char *const cases[][2] = {
        {" \r\n", "it is empty"},
        {"hello", "neither an ATP report in JSON nor a .dot file"},
        {"\xff\xfe{", "UTF-16"},
        {"\x1f\x8b\x08", "compressed"},
        {"ATP: job 1 crashed", "open the report.json"},
        {"[1, 2]", "JSON, but not an ATP report"},
        {"{\"format\": \"atp-report\", \"version\": 99}", "upgrade ATP"},
        {"graph G { a -- b }", "not a directed graph"},
        {"digraph { a -> b }", "the edge on line 1 has no ranks"},
        {GRAPH(""), "holds no stacks"},
        {GRAPH("1 0 -> 1 [label=\"calls\"]"), "line 3: 'calls' is not a list of ranks"},
        {GRAPH("1 0 -> 1 [label=\"[99999999]\"]"), "ranks end at 16777215"},
        {GRAPH("0 -> 1 [label=\"[0]\"]"), "node 1, which is missing"},
        {GRAPH("1 0 -> 1 [bv=\"[0]\"] 1 -> 1 [bv=\"[0]\"]"), "gives node 1 a second parent"},
        {GRAPH("1 0 -> 1 [bv=\"[0]\"] 1 -> 0 [bv=\"[0]\"]"), "not connected to the root"},
        {GRAPH("\n1 [label]\n"), "line 4 is not valid"},
        {GRAPH("1 0 -> 1 [bv=\"[0]\"]") GRAPH(""), "line 4 comes after the end"}};
    for (ROWS(row, cases))
        assert_contains(refusal_of((*row)[0]), (*row)[1]);
}

static void a_file_cut_anywhere_says_so(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    const char *text = dot_of(report);
    for (size_t size = strlen("digraph"); size < strlen(text) - strlen("\n"); size++) {
        AUTO_FREE char *start = memory_copy(text, size);
        assert_contains(refusal_of(start), "it is cut short at line");
    }
}

static const char *chain_of(unsigned depth) {
    struct buffer text = {0};
    buffer_add(&text, "digraph {");
    for (unsigned id = 1; id <= depth; id++)
        buffer_format(&text, "%u [label=f] %u -> %u [bv=\"[0]\"]\n", id, id - 1, id);
    buffer_add(&text, "}");
    return keep(buffer_take(&text));
}

static void depth_is_limited(void **state) {
    AUTO_REPORT struct report *report = parsed(chain_of(REPORT_DEPTH_LIMIT));
    assert_int_equal(report->tree.nodes.count, REPORT_DEPTH_LIMIT + 1);
    assert_contains(refusal_of(chain_of(REPORT_DEPTH_LIMIT + 1)), "deeper than the limit of 4096");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_current_dialect_is_read),
        cmocka_unit_test(labels_are_split),
        cmocka_unit_test(what_mpi_calls_is_internal),
        cmocka_unit_test(abbreviated_lists_are_completed_where_that_is_certain),
        cmocka_unit_test(no_rank_is_guessed),
        cmocka_unit_test(a_crashed_task_is_a_failure),
        cmocka_unit_test(what_atp_writes_reads_back),
        cmocka_unit_test(bad_files_are_refused_by_their_cause),
        cmocka_unit_test(a_file_cut_anywhere_says_so),
        cmocka_unit_test(depth_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
