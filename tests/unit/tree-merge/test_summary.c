// The summary that a job prints.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/render/summary.h"
#include "tree-merge/render/text_tree.h"

enum { SUMMARY_LINES = 24 - 1 }; // one more line names the report

static const char *summary_of(struct report *report, enum summary_length length) {
    struct buffer text = {0};
    report_tidy(report);
    report_judge(report);
    summary_write(report, length, &text);
    return keep(buffer_take(&text));
}

// A million ranks in 500 deep stacks, of which the first `failures` have crashed.
static struct report *huge_job(uint32_t failures, const char *cause) {
    struct report *report = report_create();
    report->size = 1000000;
    report->trigger = TRIGGER_CRASH;
    add_host(report, "n1", "0-999999");
    add_stack(report, ROLE_LEAD, "500-999999", "main@a.c:1 MPI_Barrier" LIBMPI);
    const char *callers = repeated("step@a.c:3 ", 30);
    for (uint32_t rank = 0; rank < 500; rank++) {
        AUTO_FREE char *stack = text_format("main@a.c:2 %sleaf%u@a.c:9", callers, rank);
        node_id end = add_stack(report, ROLE_LEAD, short_format("%u", rank).text, stack);
        if (rank < failures)
            *ARRAY_ADD(report->failures) = (struct failure){.signal = intern("SIGABRT"),
                                                            .node = end,
                                                            .ranks = rankset_range(rank, rank + 1),
                                                            .cause = intern(cause)};
    }
    return report;
}

static void matches_the_documented_example(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    assert_text(summary_of(report, SUMMARY_SCREEN),
                "ATP: job 4711 (./solver, 6 ranks on 3 hosts) crashed\n"
                "\n"
                "Rank 4 (n3, pid 2214) died of SIGSEGV: write to unmapped address 0x0\n"
                "  solver.c:12   cells[i] = value;\n"
                "The other 5 ranks wait in MPI_Barrier at solver.c:41.\n"
                "\n"
                "[4]      main  solver.c:39\n"
                "         └─ update_grid  solver.c:20\n"
                "            └─ store_cell  solver.c:12 (inlined)   <- SIGSEGV\n"
                "[0-3,5]  main  solver.c:41\n"
                "         └─ MPI_Barrier\n"
                "\n");
}

static void moving_ranks_are_not_said_to_wait(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    report->flags[RANK_MOVING] = TAKE(report->flags[RANK_SPINNING]);
    assert_contains(summary_of(report, SUMMARY_SCREEN), "5 ranks were in MPI_Barrier");
}

static void accounts_for_ranks_without_a_stack(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    report->size = 10;
    add_host(report, "n4", "6-7");
    report->flags[RANK_FINISHED] = ranks_of("7");
    const char *text = summary_of(report, SUMMARY_SCREEN);
    assert_contains(text, "on 4 or more hosts");
    assert_contains(text, "No stack from ranks 8-9: no host answered for them.");
    assert_contains(text, "No stack from rank 6.");
    assert_contains(text, "Rank 7 had finished.");
}

static void a_huge_job_fits_the_screen(void **state) {
    static const uint32_t failure_counts[] = {1, 2, 500};
    for (ROWS(failures, failure_counts)) {
        AUTO_REPORT struct report *report = huge_job(*failures, "abort() was called");
        const char *text = summary_of(report, SUMMARY_SCREEN);
        assert_in_range(occurrences(text, "\n"), 1, SUMMARY_LINES);
        assert_contains(text, "leaf0  a.c:9   <- SIGABRT");
        assert_contains(text, "MPI_Barrier");
        assert_contains(text, "more stacks, on ");
        assert_contains(summary_of(report, SUMMARY_WHOLE), "leaf499");
    }
}

static void long_causes_and_many_caveats_fit_the_screen(void **state) {
    AUTO_REPORT struct report *report = huge_job(3, repeated("a long assertion ", 15));
    report->size += 10;
    report->flags[RANK_FINISHED] = ranks_of("1000000");
    report_note(report, "One note.");
    report_note(report, "Another note.");
    const char *text = summary_of(report, SUMMARY_SCREEN);
    assert_in_range(occurrences(text, "\n"), 1, SUMMARY_LINES);
    assert_contains(text, "<- SIGABRT");
    assert_contains(text, "No stack from ranks 1000001-1000009");
}

static void the_smallest_tree_shows_the_innermost_frame(void **state) {
    AUTO_REPORT struct report *report = report_create();
    add_stack(report, ROLE_LEAD, "0", "main a b c d e f innermost");
    for (size_t limit = 1; limit < 10; limit++) {
        AUTO(buffer_release) struct buffer text = {0};
        text_tree_write(report, (struct view_options){0}, limit, &text);
        assert_contains(text.data, "innermost");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_documented_example),
        cmocka_unit_test(moving_ranks_are_not_said_to_wait),
        cmocka_unit_test(accounts_for_ranks_without_a_stack),
        cmocka_unit_test(a_huge_job_fits_the_screen),
        cmocka_unit_test(long_causes_and_many_caveats_fit_the_screen),
        cmocka_unit_test(the_smallest_tree_shows_the_innermost_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
