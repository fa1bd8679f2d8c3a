// report.json and the packed form.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"

// Reads JSON in which ' stands for ".
static struct report *read_quoted(const char *text, struct error *error) {
    AUTO_FREE char *json = text_copy(text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    return report_read_json(json, strlen(json), error);
}

#define HEAD "{'format': 'atp-report', 'version': 1, 'job': {'size': 4}, "
#define HEAD_AND_ROOT HEAD "'nodes': [{'id': 0}], "

static void judged_reports_survive_json(void **state) {
    struct seed seed = {1};
    for (int job = 0; job < 200; job++) {
        AUTO_REPORT struct report *report = sample_part(&seed, job);
        report_judge(report);
        const char *text = json_of(report);
        AUTO_REPORT struct report *copy = report_read_json(text, strlen(text), NULL);
        require(copy);
        assert_text(json_of(copy), text);
    }
}

static void parts_survive_packing(void **state) {
    struct seed seed = {2};
    for (int job = 0; job < 200; job++) {
        AUTO_REPORT struct report *report = sample_part(&seed, job);
        AUTO(buffer_release) struct buffer packed = {0};
        report_pack(report, &packed);
        AUTO_REPORT struct report *copy = report_unpack(packed.data, packed.size, NULL);
        require(copy);
        assert_text(json_of(copy), json_of(report));
    }
}

static void reads_the_minimal_report(void **state) {
    AUTO_REPORT struct report *report = read_quoted(
        "{'format': 'atp-report', 'version': 1,"
        "'job': {'id': '4711', 'size': 6, 'command': './solver'},"
        "'trigger': 'crash', 'transport': 'pmix',"
        "'failures': [{'ranks': '4', 'signal': 'SIGSEGV', 'node': 3}],"
        "'verdict': {'suspects': '4',"
        " 'text': 'Rank 4 died of SIGSEGV in store_cell at solver.c:12.'},"
        "'missing': '', 'hosts': [{'name': 'n3', 'ranks': '4-5', 'pids': [2214, 2215]}],"
        "'nodes': [{'id': 0, 'function': '/', 'ranks': '0-5'},"
        "{'id': 1, 'parent': 0, 'function': 'main', 'file': '/src/solver.c', 'line': 39,"
        " 'ranks': '4'},"
        "{'id': 2, 'parent': 1, 'function': 'update_grid', 'file': '/src/solver.c', 'line': 20,"
        " 'ranks': '4'},"
        "{'id': 3, 'parent': 2, 'function': 'store_cell', 'file': '/src/solver.c', 'line': 12,"
        " 'inlined': true, 'ranks': '4'},"
        "{'id': 4, 'parent': 0, 'function': 'main', 'file': '/src/solver.c', 'line': 41,"
        " 'ranks': '0-3,5'}]}",
        NULL);
    require(report && report->failures.count == 1);
    const struct node *failing = tree_node(&report->tree, report->failures.items[0].node);
    const struct process *process = report_process(report, 5);
    assert_text(frame_label(&failing->frame).text, "store_cell  solver.c:12 (inlined)");
    assert_ranks(failing->ends[ROLE_LEAD], "4");
    assert_null(tree_node(&report->tree, failing->parent)->ends[ROLE_LEAD]);
    assert_null(report_missing(report));
    assert_int_equal(report->transport, TRANSPORT_PMIX);
    assert_true(process && process->pid == 2215);
    const char *verdict = report->verdict;
    report_judge(report);
    assert_text(report->verdict, verdict);
    assert_ranks(report->suspects, "4");
}

static void lists_the_ids_that_the_file_gives_its_nodes(void **state) {
    const char *json =
        "{\"format\": \"atp-report\", \"version\": 1, \"job\": {\"size\": 1}, \"nodes\": ["
        "{\"id\": 9}, {\"id\": 40, \"parent\": 9, \"function\": \"f\"},"
        "{\"id\": 7, \"parent\": 9, \"function\": \"f\"},"
        "{\"id\": 2, \"parent\": 7, \"function\": \"g\"}]}";
    static const struct file_node expected[] = {{9, ROOT}, {40, 1}, {7, 1}, {2, 2}};
    file_node_list ids = {0};
    AUTO_REPORT struct report *report = report_read_json_with_ids(json, strlen(json), &ids, NULL);
    require(report && ids.count == COUNT_OF(expected));
    for (size_t i = 0; i < ids.count; i++) {
        assert_int_equal(ids.items[i].id, expected[i].id);
        assert_int_equal(ids.items[i].node, expected[i].node);
    }
    free(ids.items);
}

static void ignores_unknown_fields_and_escapes_text(void **state) {
    AUTO_REPORT struct report *report =
        read_quoted(HEAD_AND_ROOT "'later': [{}], 'notes': ['\\u001b[2J']}", NULL);
    require(report && report->notes.count == 1);
    assert_text(report->notes.items[0], "\\x1b[2J");
}

static void decodes_every_escape_and_skips_every_kind_of_value(void **state) {
    AUTO_REPORT struct report *report = read_quoted(
        HEAD_AND_ROOT "'later' : [ -0.5e+3, 99999999999999999999, null, false, [[]], '}\\\\' ] ,"
                      "'notes': ['\\'\\/\\u00e9\\u20ac\\ud83d\\ude00\\t\\ud83d']}\r\n",
        NULL);
    require(report && report->notes.count == 1);
    assert_text(report->notes.items[0], "\"/é€😀\\x09\\xed\\xa0\\xbd");
}

static void refuses_what_is_not_json(void **state) {
    const char *values[] = {"01",        "1.",        "-",     "1e",     "nul",
                            "[1,]",      "[1 2]",     "{'a'}", "{1: 2}", "'\\x'",
                            "'\\u12g4'", "'\\u0000'", "[1}",   "1}",     repeated("[", 100000)};
    for (ROWS(value, values)) {
        struct error error;
        assert_null(read_quoted(keep(text_format(HEAD_AND_ROOT "'later': %s }", *value)), &error));
        assert_contains(error.text, "line 1 is not valid JSON");
    }
}

static void says_when_a_file_is_cut_short(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    const char *text = json_of(report);
    for (size_t size = 0; size < strlen(text) - 1; size++) {
        AUTO_FREE char *start = memory_copy(text, size);
        struct error error;
        assert_null(report_read_json(start, size, &error));
        assert_contains(error.text, "cut short");
    }
}

static void says_what_is_wrong_with_a_file(void **state) {
    static const struct {
        const char *text, *problem;
    } cases[] = {{"", "cut short"},
                 {"digraph G {}\n\n", "not valid JSON"},
                 {"[]", "not an ATP report"},
                 {"{'format': 'atp-report'}", "no format version"},
                 {"{'format': 'atp-report', 'version': 99}", "upgrade ATP"},
                 {"{'format': 'atp-report', 'version': 1}", "job.size"},
                 {HEAD "'nodes': []}", "nodes: missing"},
                 {HEAD "'nodes': [1]}", "expected an object"},
                 {HEAD "'nodes': [{'id': 0}, {'id': 1, 'parent': 1}]}", "nodes[1].parent"},
                 {HEAD "'nodes': [{'id': 0, 'line': -1}]}", "nodes[0].line"},
                 {HEAD "'nodes': [{'id': 0, 'offset': 'zz'}]}", "nodes[0].offset"},
                 {HEAD "'nodes': [{'id': 0, 'ranks': '4'}]}", "no rank 4"},
                 {HEAD_AND_ROOT "'trigger': 'meteor'}", "'meteor'"},
                 {HEAD_AND_ROOT "'hosts': 3}", "expected a list"},
                 {HEAD_AND_ROOT "'hosts': [{'ranks': '0', 'pids': [-1]}]}", "hosts[0].pids"},
                 {HEAD_AND_ROOT "'failures': [{}]}", "failures[0].ranks"},
                 {HEAD_AND_ROOT "'failures': [{'ranks': '1', 'node': 7}]}", "failures[0].node"},
                 {HEAD_AND_ROOT "'processes': [{'rank': 4}]}", "processes[0].rank"}};
    for (ROWS(row, cases)) {
        struct error error = {""};
        AUTO_REPORT struct report *report = read_quoted(row->text, &error);
        assert_contains(error.text, row->problem);
        assert_null(report);
    }
}

static void refuses_a_tree_that_is_too_deep(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    struct error error;
    add_stack(report, ROLE_OTHER, "0", repeated("f ", REPORT_DEPTH_LIMIT));
    const char *text = json_of(report);
    assert_null(report_read_json(text, strlen(text), &error));
    assert_contains(error.text, "deeper than the limit");
}

static void refuses_a_part_that_is_cut_anywhere(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO(buffer_release) struct buffer packed = {0};
    report_pack(report, &packed);
    for (size_t size = 0; size < packed.size; size++)
        assert_null(report_unpack(packed.data, size, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(judged_reports_survive_json),
        cmocka_unit_test(parts_survive_packing),
        cmocka_unit_test(reads_the_minimal_report),
        cmocka_unit_test(lists_the_ids_that_the_file_gives_its_nodes),
        cmocka_unit_test(ignores_unknown_fields_and_escapes_text),
        cmocka_unit_test(decodes_every_escape_and_skips_every_kind_of_value),
        cmocka_unit_test(refuses_what_is_not_json),
        cmocka_unit_test(says_when_a_file_is_cut_short),
        cmocka_unit_test(says_what_is_wrong_with_a_file),
        cmocka_unit_test(refuses_a_tree_that_is_too_deep),
        cmocka_unit_test(refuses_a_part_that_is_cut_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
