// Which ranks leave a core file.
#include "gather/core/core_select.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"

static void assert_chosen(const struct report *report, unsigned most, const char *expected) {
    AUTO_RANKSET rankset *chosen = core_select(report, most);
    assert_ranks(chosen, expected);
}

static void failures_come_first_and_then_the_rarest(void **state) {
    AUTO_REPORT struct report *report = report_create();
    node_id end = add_stack(report, ROLE_LEAD, "20-29", "main@a.c:9");
    *ARRAY_ADD(report->failures) = (struct failure){.node = end, .ranks = ranks_of("20-29")};
    add_stack(report, ROLE_LEAD, "0-7", "main@a.c:1");
    add_stack(report, ROLE_LEAD, "11", "main@a.c:2");
    add_stack(report, ROLE_LEAD, "8-10", "main@a.c:3");
    assert_chosen(report, 0, "");
    assert_chosen(report, 1, "20");
    assert_chosen(report, 2, "11,20");
    assert_chosen(report, 3, "8,11,20");
    assert_chosen(report, 20, "0,8,11,20");
    report->suspects = ranks_of("5");
    assert_chosen(report, 20, "5-11:3,20");
}

static void hidden_frames_and_side_threads_make_no_difference(void **state) {
    AUTO_REPORT struct report *report = report_create();
    add_stack(report, ROLE_LEAD, "0-1", "main@a.c:1 MPI_Recv" LIBMPI " poll" LIBC);
    add_stack(report, ROLE_LEAD, "2", "main@a.c:1 MPI_Recv" LIBMPI " sched_yield" LIBC);
    add_stack(report, ROLE_OTHER, "1", "worker@a.c:5");
    assert_chosen(report, 20, "0");
}

static void a_rank_without_a_stack_is_left_out(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    *ARRAY_ADD(report->failures) =
        (struct failure){.trigger = TRIGGER_KILLED, .ranks = ranks_of("9")};
    assert_chosen(report, 20, "0,4");
}

static void the_name_stays_in_its_directory(void **state) {
    assert_text(core_file_name("4711_3.0", 12).text, "core.atp.4711_3.0.12");
    assert_text(core_file_name("../a b", 0).text, "core.atp..._a_b.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failures_come_first_and_then_the_rarest),
        cmocka_unit_test(hidden_frames_and_side_threads_make_no_difference),
        cmocka_unit_test(a_rank_without_a_stack_is_left_out),
        cmocka_unit_test(the_name_stays_in_its_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
