#include "tests/support/support.h"
#include "tree-merge/analysis/line_values.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/report_trim.h"

// `text` is "NAME=VALUE|NAME=VALUE". A name that starts with * is on the line.
static void add_values(struct report *report, uint32_t rank, node_id node, const char *text) {
    AUTO_FREE char *copy = text_copy(text);
    struct rank_values *values = ARRAY_ADD(report->values);
    values->rank = rank;
    for (char *rest = copy, *item; (item = strsep(&rest, "|"));) {
        const char *name = strsep(&item, "=");
        *ARRAY_ADD(values->variables) = (struct variable){node, intern(name + (*name == '*')),
                                                          intern(item), .on_line = *name == '*'};
    }
}

// One rank of the job is elsewhere, and all ranks have values.
static struct report *make_hang(uint32_t size, uint32_t odd) {
    struct report *report = report_create();
    report->size = size;
    report->trigger = TRIGGER_TIMEOUT;
    add_host(report, "n1", short_format("0-%u", size - 1).text);
    for (uint32_t rank = 0; rank < size; rank++) {
        node_id site = add_stack(report, ROLE_LEAD, short_format("%u", rank).text,
                                 rank == odd ? "main@a.c:5 load@a.c:2" : "main@a.c:9");
        add_values(report, rank, site, short_format("*rank=%u", rank).text);
    }
    report_tidy(report);
    return report;
}

static void assert_have_values(const struct report *report, const char *expected) {
    AUTO_RANKSET rankset *ranks = report_ranks_with_values(report);
    assert_ranks(ranks, expected);
}

static void test_a_small_job_keeps_all_until_it_is_judged(void **state) {
    AUTO_REPORT struct report *report = make_hang(64, 7);
    report_trim(report);
    assert_have_values(report, "0-63");
    report->suspects = ranks_of("0,20-40");
    values_keep_relevant(report);
    assert_have_values(report, "0-1,7,20-26");
}

static void test_a_large_job_keeps_the_ranks_that_differ(void **state) {
    AUTO_REPORT struct report *report = make_hang(1000, 700);
    *ARRAY_ADD(report->records) = (struct comm_record){
        .kind = RECORD_RECEIVE, .call = intern("MPI_Recv"), .ranks = ranks_of("400-402")};
    rank_order wanted = values_wanted_ranks(report);
    assert_int_equal(wanted.count, 3);
    assert_memory_equal(wanted.items, ((uint32_t[]){700, 0, 400}), 3 * sizeof(uint32_t));
    free(wanted.items);
    report_trim(report);
    assert_have_values(report, "0,400,700");

    AUTO(buffer_release) struct buffer line = {0};
    report->suspects = ranks_of("700");
    line_values_of_suspect(report, &line);
    assert_text(line.data, "Values of rank 700 at a.c:2: rank = 700\n");
}

static struct report *make_crash(const char *ranks, const char *values) {
    struct report *report = report_create();
    report->size = 8;
    report->trigger = TRIGGER_CRASH;
    struct failure failure = {.trigger = TRIGGER_CRASH, .ranks = ranks_of(ranks)};
    failure.node = add_stack(report, ROLE_LEAD, ranks, "main@a.c:5 store@a.c:2");
    *ARRAY_ADD(report->failures) = failure;
    add_values(report, rankset_first(failure.ranks), failure.node, values);
    report_tidy(report);
    return report;
}

static void test_the_failing_line(void **state) {
    const struct {
        const char *ranks, *values, *line;
    } rows[] = {
        {"4", "*cells=NULL|n=3|*i=<optimized out>", "  cells = NULL, i = <optimized out>\n"},
        {"2-4", "*i=1", "  on rank 2, i = 1\n"},
        {"4", "a=1|b=<optimized out>|c=3", "  a = 1, c = 3\n"},
        {"4", "b=<optimized out>", NULL},
        {"4", "*g=0x10 -> {n = 1}|*g->n=1|*gap=2", "  g->n = 1, gap = 2\n"},
        {"4", keep(text_format("*v=vector[9] {%s}|*i=1", repeated("1, ", 30))),
         "  v = vector[9] {...}, i = 1\n"},
        {"4", keep(text_format("*s=\"%s\"", repeated("é", 40))),
         keep(text_format("  s = \"%s\"...\n", repeated("é", 27)))},
        {"4", keep(text_format("%s*z=1", repeated("*count=1000|", 9))),
         keep(text_format("  %s...\n", repeated("count = 1000, ", 6)))},
    };
    for (ROWS(row, rows)) {
        AUTO_REPORT struct report *report = make_crash(row->ranks, row->values);
        AUTO(buffer_release) struct buffer line = {0};
        line_values_of_failure(report, report->failures.items, &line);
        assert_text(line.data, row->line);
    }
}

static struct report *through_json(const struct report *report) {
    const char *json = json_of(report);
    struct error error;
    struct report *copy = report_read_json(json, strlen(json), &error);
    require(copy);
    return copy;
}

static void test_a_failure_has_its_lowest_ranks_in_any_order_of_merging(void **state) {
    AUTO_REPORT struct report *low = make_crash("2", "*i=\"two\""), *high = make_crash("5", "*i=5");
    AUTO_REPORT struct report *one = through_json(low), *other = through_json(high);
    report_merge(one, high);
    report_merge(one, high);
    report_merge(other, low);
    AUTO_REPORT struct report *again = through_json(other);
    assert_text(json_of(one), json_of(again));
    assert_contains(json_of(one), "\"time_us\": 0, \"variables\": [\n      {\"node\": 2, \"name\": "
                                  "\"i\", \"value\": \"\\\"two\\\"\", \"on_line\": true}]");
    assert_contains(json_of(one), "{\"rank\": 5, \"variables\"");
    assert_lacks(json_of(one), "{\"rank\": 2, \"variables\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_small_job_keeps_all_until_it_is_judged),
        cmocka_unit_test(test_a_large_job_keeps_the_ranks_that_differ),
        cmocka_unit_test(test_the_failing_line),
        cmocka_unit_test(test_a_failure_has_its_lowest_ranks_in_any_order_of_merging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
