// Which frame of a stack is the user's own, and what the summary says of it.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/render/summary.h"

#define APP "!/home/u/app/bin/app"
#define OWN "!/home/u/app/lib/libown.so"
#define BESIDE "!/home/u/build/libown.so"
#define BUILT "!/home/u/solver/lib/libsolver.so"
#define PACKAGED "!/usr/lib/x86_64-linux-gnu/libsolver.so.3"
#define MAIN "main@a.c:9" APP " "

static void the_phrase_names_the_users_line_and_what_it_called(void **state) {
    static const struct {
        const char *stack, *phrase;
    } cases[] = {
        {"main@a.c:1 f@/src/a.c:7", "f at a.c:7"},
        {"main@a.c:4 MPI_Barrier" LIBMPI " opal_progress" LIBMPI " poll" LIBC,
         "MPI_Barrier at a.c:4"},
        {"load read" LIBC, "read, called from load"},
        {FRAME_TRUNCATED, "unknown code"},
        // Whose library it is.
        {MAIN "f@f.c:2" OWN, "f at f.c:2"},
        {MAIN "f" BESIDE, "f"},
        {MAIN "Solve" PACKAGED, "Solve, called from main at a.c:9"},
        {MAIN "Solve" APP, "Solve, called from main at a.c:9"},
        {MAIN "Solve@s.c:3" BUILT " dot@d.c:4" BUILT,
         "dot at d.c:4, within Solve, called from main at a.c:9"},
        {MAIN "Solve" PACKAGED " dot" PACKAGED " MPI_Allreduce" LIBMPI,
         "MPI_Allreduce, within Solve, called from main at a.c:9"},
        {MAIN "Solve" PACKAGED " callback@a.c:3" APP, "callback at a.c:3"},
        {"main!/usr/local/bin/app Solve" PACKAGED, "Solve, called from main"},
        {"main!/usr/bin/solver Solve" PACKAGED " dot" PACKAGED, "dot"},
        {"start_thread" LIBC " work" PACKAGED, "work"},
        // Error wrappers.
        {MAIN "SolverError" PACKAGED " MPI_Abort" LIBMPI, "main at a.c:9, through SolverError"},
        {MAIN "read@a.c:5" APP " die@u.c:2" APP " exit" LIBC,
         "read at a.c:5, through die at u.c:2"},
        {"main Input::file() NS::Error::one(int) MPI_Abort" LIBMPI,
         "Input::file, through NS::Error::one"},
        {"main step x_fatal !/a x_exit_on_error abort" LIBC, "step, through x_fatal"},
        {MAIN "Solve" PACKAGED " LAPACKFatal" PACKAGED " abort" LIBC,
         "Solve, called from main at a.c:9, through LAPACKFatal"},
        {"main step!/a !/a fatal!/a abort" LIBC, "step, through fatal"},
        {"on_error@a.c:2 exit" LIBC, "exit at a.c:2"},
        {"main@a.c:9 on_error@a.c:2", "on_error at a.c:2"},
        {"main@a.c:9 check_error@a.c:2 __assert_fail" LIBC " abort" LIBC, "__assert_fail at a.c:2"},
        {"main@a.c:9 compute_error@a.c:2 exit" LIBC, "exit at a.c:2"},
        {"main@a.c:9 gradient@a.c:2 exit" LIBC, "exit at a.c:2"},
    };
    for (ROWS(row, cases)) {
        AUTO_REPORT struct report *report = report_create();
        node_id end = add_stack(report, ROLE_LEAD, "0", row->stack);
        assert_text(call_site_phrase(call_site_of(&report->tree, end)).text, row->phrase);
    }
}

static const char *summary_of_crash(struct report *report, node_id end) {
    *ARRAY_ADD(report->failures) = (struct failure){
        .trigger = TRIGGER_CRASH, .signal = intern("SIGSEGV"), .node = end, .ranks = ranks_of("0")};
    report->size = 2;
    report->trigger = TRIGGER_CRASH;
    report_tidy(report);
    report_judge(report);
    struct buffer summary = {0};
    summary_write(report, SUMMARY_WHOLE, &summary);
    return keep(buffer_take(&summary));
}

static void only_the_users_own_code_is_to_be_rebuilt(void **state) {
    static const struct {
        const char *stack;
        size_t rebuild, install;
    } cases[] = {{"main" APP, 1, 0},
                 {MAIN "f" OWN, 1, 0},
                 {"main" APP " Solve" PACKAGED, 1, 0},
                 {MAIN "Solve" PACKAGED, 0, 1},
                 {"main!/usr/bin/solver Solve" PACKAGED, 0, 1},
                 {MAIN "Solve" BUILT, 0, 0}};
    for (ROWS(row, cases)) {
        AUTO_REPORT struct report *report = report_create();
        const char *summary =
            summary_of_crash(report, add_stack(report, ROLE_LEAD, "0", row->stack));
        assert_int_equal(occurrences(summary, "with -g"), row->rebuild);
        assert_int_equal(occurrences(summary, "libsolver.so.3, install its debug"), row->install);
    }
}

static node_id add_nameless(struct report *report, node_id parent, uint64_t address) {
    struct frame frame = {.module = intern("/a"), .offset = address, .start = address & ~0xffU};
    return tree_child(&report->tree, parent, &frame);
}

static void verdict_and_tree_give_a_stripped_frame_the_same_address(void **state) {
    AUTO_REPORT struct report *report = report_create();
    node_id caller = add_nameless(report, ROOT, 0x123);
    node_id failed = add_nameless(report, caller, 0x234),
            busy = add_nameless(report, caller, 0x256);
    rankset_add(&tree_node(&report->tree, failed)->ends[ROLE_LEAD], 0);
    rankset_add(&tree_node(&report->tree, busy)->ends[ROLE_LEAD], 1);
    const char *summary = summary_of_crash(report, failed);
    assert_text(report->verdict, "Rank 0 died of SIGSEGV in a+0x234.");
    assert_int_equal(occurrences(summary, "a+0x234"), 2);
    assert_contains(summary, "a+0x123");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_phrase_names_the_users_line_and_what_it_called),
        cmocka_unit_test(only_the_users_own_code_is_to_be_rebuilt),
        cmocka_unit_test(verdict_and_tree_give_a_stripped_frame_the_same_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
