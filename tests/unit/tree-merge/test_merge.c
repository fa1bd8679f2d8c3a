// The laws that let parts be merged in any order, and more than once.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"

enum { ROUNDS = 300 };

static struct report *sum(const struct report *a, const struct report *b) {
    struct report *report = report_create();
    report_merge(report, a);
    report_merge(report, b);
    return report;
}

static void is_commutative(void **state) {
    struct seed seed = {1};
    for (int job = 0; job < ROUNDS; job++) {
        AUTO_REPORT struct report *a = sample_part(&seed, job);
        AUTO_REPORT struct report *b = sample_part(&seed, job);
        AUTO_REPORT struct report *ba = sum(b, a);
        report_merge(a, b);
        assert_text(json_of(a), json_of(ba));
    }
}

static void is_associative(void **state) {
    struct seed seed = {2};
    for (int job = 0; job < ROUNDS; job++) {
        AUTO_REPORT struct report *a = sample_part(&seed, job);
        AUTO_REPORT struct report *b = sample_part(&seed, job);
        AUTO_REPORT struct report *c = sample_part(&seed, job);
        AUTO_REPORT struct report *ab = sum(a, b);
        AUTO_REPORT struct report *bc = sum(b, c);
        AUTO_REPORT struct report *ab_c = sum(ab, c);
        AUTO_REPORT struct report *a_bc = sum(a, bc);
        assert_text(json_of(ab_c), json_of(a_bc));
        report_merge_all(c, (struct report *[]){a, b}, 2);
        assert_text(json_of(c), json_of(ab_c));
    }
}

static void is_idempotent(void **state) {
    struct seed seed = {3};
    for (int job = 0; job < ROUNDS; job++) {
        AUTO_REPORT struct report *a = sample_part(&seed, job);
        AUTO_REPORT struct report *b = sample_part(&seed, job);
        AUTO_REPORT struct report *aa = sum(a, a);
        AUTO_REPORT struct report *ab = sum(a, b);
        AUTO_REPORT struct report *aba = sum(ab, a);
        assert_text(json_of(aa), json_of(a));
        assert_text(json_of(aba), json_of(ab));
    }
}

static void profiles_of_different_hosts_obey_the_same_laws(void **state) {
    struct seed seed = {4};
    for (int job = 0; job < ROUNDS; job++) {
        AUTO_REPORT struct report *a = sample_profile(&seed, 0, 3);
        AUTO_REPORT struct report *b = sample_profile(&seed, 1, 3);
        AUTO_REPORT struct report *c = sample_profile(&seed, 2, 3);
        AUTO_REPORT struct report *ab = sum(a, b);
        AUTO_REPORT struct report *cb = sum(c, b);
        AUTO_REPORT struct report *ab_c = sum(ab, c);
        AUTO_REPORT struct report *cb_a = sum(cb, a);
        assert_text(json_of(ab_c), json_of(cb_a));
        assert_int_equal(tree_node(&ab_c->tree, ROOT)->weight.ranks, ab_c->size);
        report_merge(cb_a, b);
        assert_text(json_of(cb_a), json_of(ab_c));
    }
}

static struct report *failed_part(const char *rank, const char *cause, uint64_t offset) {
    struct report *part = report_create();
    part->size = 4;
    part->trigger = TRIGGER_CRASH;
    part->command = intern_format("./program%s", rank);
    add_host(part, short_format("n%s", rank).text, rank);
    node_id end = add_stack(part, ROLE_LEAD, rank, "main@a.c:1 solve@a.c:9");
    tree_node(&part->tree, end)->frame.offset = offset;
    *ARRAY_ADD(part->failures) =
        (struct failure){.node = end, .ranks = ranks_of(rank), .cause = intern(cause)};
    return part;
}

static void joins_failures_on_one_line_and_speaks_for_the_lowest_rank(void **state) {
    AUTO_REPORT struct report *low = failed_part("1", "low", 0x10);
    AUTO_REPORT struct report *high = failed_part("2", "high", 0x20);
    AUTO_REPORT struct report *both = sum(high, low);
    AUTO_RANKSET rankset *missing = report_missing(both);
    assert_int_equal(both->tree.nodes.count, 3);
    assert_int_equal(both->trigger, TRIGGER_CRASH);
    assert_text(both->command, "./program1");
    assert_ranks(missing, "0,3");
    require(both->failures.count == 1);
    assert_ranks(both->failures.items[0].ranks, "1-2");
    assert_text(both->failures.items[0].cause, "low");
    assert_true(both->failures.items[0].causes_differ);
}

static void drops_the_verdict(void **state) {
    AUTO_REPORT struct report *judged = sample_crash();
    AUTO_REPORT struct report *more = failed_part("1", "cause", 0);
    report_merge(judged, more);
    assert_null(judged->verdict);
    assert_null(judged->suspects);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_commutative),
        cmocka_unit_test(is_associative),
        cmocka_unit_test(is_idempotent),
        cmocka_unit_test(profiles_of_different_hosts_obey_the_same_laws),
        cmocka_unit_test(joins_failures_on_one_line_and_speaks_for_the_lowest_rank),
        cmocka_unit_test(drops_the_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
