// The samples of single stacks, for all ranks or some.
#include "tests/support/support.h"
#include "tree-merge/analysis/self_samples.h"

static void a_filter_gives_known_ranks_their_own_samples(void **state) {
    static const struct {
        const char *ranks;
        uint64_t samples;
        bool estimated;
    } cases[] = {{"3", 60, false},    {"0", 10, false}, {"1-2", 50, false}, {"0-2", 60, false},
                 {"0-3", 120, false}, {"1", 25, true},  {"2-3", 85, true},  {"4", 0, false}};
    AUTO_REPORT struct report *report = report_create();
    node_id id = add_stack(report, ROLE_LEAD, "0-3", "main");
    tree_node(&report->tree, id)->weight = tree_node(&report->tree, ROOT)->weight =
        (struct weight){.sum = 120, .min = 10, .max = 60, .max_rank = 3, .ranks = 4};
    AUTO(self_samples_release) struct self_samples self_samples;
    self_samples_init(&self_samples, report);
    for (ROWS(row, cases)) {
        AUTO_RANKSET rankset *only = ranks_of(row->ranks);
        bool estimated = false;
        assert_int_equal(self_samples_count(&self_samples, id, only, &estimated), row->samples);
        assert_int_equal(estimated, row->estimated);
    }
}

static void a_callee_is_deducted_rank_by_rank(void **state) {
    AUTO_REPORT struct report *report = report_create();
    node_id caller = add_stack(report, ROLE_LEAD, "0-1", "main");
    node_id callee = add_stack(report, ROLE_LEAD, "0-1", "main solve");
    tree_node(&report->tree, caller)->weight = tree_node(&report->tree, ROOT)->weight =
        (struct weight){.sum = 50, .min = 20, .max = 30, .max_rank = 1, .ranks = 2};
    tree_node(&report->tree, callee)->weight =
        (struct weight){.sum = 20, .min = 5, .max = 15, .min_rank = 1, .ranks = 2};
    AUTO(self_samples_release) struct self_samples self_samples;
    AUTO_RANKSET rankset *only = ranks_of("1");
    bool estimated = false;
    self_samples_init(&self_samples, report);
    assert_int_equal(self_samples_count(&self_samples, caller, only, &estimated), 25);
    assert_false(estimated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_filter_gives_known_ranks_their_own_samples),
        cmocka_unit_test(a_callee_is_deducted_rank_by_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
