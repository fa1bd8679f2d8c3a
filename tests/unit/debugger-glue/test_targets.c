// Which ranks and threads atp-gdb takes.
#include "debugger-glue/client/targets.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"

static void assert_default(const struct debugged_job *job, const char *expected) {
    AUTO_RANKSET rankset *ranks = targets_default_ranks(job);
    assert_ranks(ranks, expected);
}

static void the_default_is_the_suspects_and_one_of_each_stack(void **state) {
    AUTO(job_release) struct debugged_job job = {.report = report_create()};
    add_stack(job.report, ROLE_LEAD, "0-99", "main@a.c:1");
    add_stack(job.report, ROLE_LEAD, "100-999", "main@a.c:2");
    job.report->suspects = ranks_of("7-9");
    assert_default(&job, "7-9,100");
    rankset_release(&job.report->suspects);
    job.report->suspects = ranks_of("0-99");
    assert_default(&job, "0-14,100");
}

static void a_node_chooses_the_rank_and_the_thread(void **state) {
    AUTO(job_release) struct debugged_job job = {.report = report_create()};
    node_id lead = add_stack(job.report, ROLE_LEAD, "0-3", "main@a.c:1");
    node_id side = add_stack(job.report, ROLE_OTHER, "2-3", "worker@a.c:5 pause" LIBC);
    struct process *process = ARRAY_ADD(job.report->processes);
    *process = (struct process){.rank = 2, .pid = 70};
    *ARRAY_ADD(process->threads) = (struct thread){70, lead};
    *ARRAY_ADD(process->threads) = (struct thread){73, side};
    job.node = tree_node(&job.report->tree, side)->parent;
    assert_default(&job, "2");

    AUTO(targets_release) target_list targets = {0};
    AUTO_RANKSET rankset *ranks = ranks_of("2"), *others = ranks_of("1");
    struct error error;
    require(targets_make(&targets, &job, ranks, &error));
    assert_int_equal(targets.items[0].tid, 73);
    assert_int_equal(targets.items[0].match.wanted, 1);
    assert_false(targets_make(&targets, &job, others, &error));
    assert_text(error.text, "rank 1 has no thread in worker  a.c:5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_the_suspects_and_one_of_each_stack),
        cmocka_unit_test(a_node_chooses_the_rank_and_the_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
