// Which reports have the same signature, and that a report keeps which run it is of.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/signature.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"

struct incident {
    const char *stack, *ranks;
    const char *signal; // or NULL for MPI_Abort
    const char *cause, *message;
};

static struct report *report_of(struct incident incident) {
    struct report *report = report_create();
    struct failure failure = {.trigger = incident.signal ? TRIGGER_CRASH : TRIGGER_ABORT,
                              .node = add_stack(report, ROLE_LEAD, incident.ranks, incident.stack),
                              .ranks = ranks_of(incident.ranks),
                              .signal = intern(incident.signal),
                              .cause = intern(incident.cause),
                              .message = intern(incident.message)};
    if (!incident.signal)
        failure.exit_reason = exit_reason_make(REASON_MPI_ABORT, (int)rankset_first(failure.ranks));
    report->size = rankset_first(failure.ranks) + rankset_count(failure.ranks);
    report->trigger = failure.trigger;
    *ARRAY_ADD(report->failures) = failure;
    report_judge(report);
    return report;
}

#define ABORT " MPI_Abort" LIBMPI
#define CRASH(frames, who, why) \
    { .stack = (frames), .ranks = (who), .signal = "SIGSEGV", .cause = (why) }
#define ABORTED(frames, who, words) \
    { .stack = frames ABORT, .ranks = (who), .message = (words) }

static void only_the_same_failure_has_the_same_signature(void **state) {
    static const struct {
        bool is_same;
        struct incident one, other;
    } cases[] = {
        {true, CRASH("main f@/x/a.c:3", "0", "address 0x8"), CRASH("g f@/y/a.c:3", "7-9", "0x10")},
        {false, CRASH("main f@a.c:3", "0", NULL), CRASH("main f@a.c:4", "0", NULL)},
        {false, CRASH("main f@a.c:3", "0", NULL), ABORTED("main f@a.c:3", "0", NULL)},
        {true, CRASH("f@a.c:3 memcpy_avx" LIBC, "0", NULL),
         CRASH("f@a.c:3 memcpy" LIBC, "0", NULL)},
        {true, ABORTED("main f die", "1", "Error: a"), ABORTED("main f die", "2", "Error: b")},
        {false, ABORTED("main f die", "1", NULL), ABORTED("main g die", "1", NULL)},
        {true, ABORTED("main", "0", "Error: cannot open a"),
         ABORTED("main", "0", "Error: cannot open b")},
        {false, ABORTED("main", "0", "Error: cannot open a"),
         ABORTED("main", "0", "Error: no convergence")},
        {false, ABORTED("main", "0", "ERROR on proc 0: bad (a.cpp:5)"),
         ABORTED("main", "0", "ERROR on proc 0: bad (a.cpp:9)")},
        {true, ABORTED("main", "0", "[n1.site:4711] Error: no convergence"),
         ABORTED("main", "0", "[n2.site:80] Error: no convergence")},
    };
    for (ROWS(row, cases)) {
        AUTO_REPORT struct report *one = report_of(row->one);
        AUTO_REPORT struct report *other = report_of(row->other);
        assert_int_equal(one->signature == other->signature, row->is_same);
    }
}

static void an_overflow_is_placed_at_its_recursion(void **state) {
    const char *signatures[2];
    for (int i = 0; i < 2; i++) {
        AUTO_REPORT struct report *report =
            report_of((struct incident)CRASH("main even@a.c:2 odd@a.c:5", "0", "stack overflow"));
        node_id *end = &report->failures.items[0].node;
        struct frame marker = {.function = intern(FRAME_RECURSION), .omitted = 100 + i};
        struct frame last = frame_of(i ? "even@a.c:1" : "odd@a.c:4");
        *end = tree_child(&report->tree, tree_child(&report->tree, *end, &marker), &last);
        signatures[i] = signature_of(report);
        assert_text(signature_title(report), "SIGSEGV in odd at a.c:5");
    }
    assert_text(signatures[0], signatures[1]);
}

// Rank 0 is in the first place, rank 1 in the second, and rank 2 waits behind them in the third.
static const char *signature_of_hang(enum cause_kind kind, const char *suspects,
                                     const char *const stacks[3]) {
    AUTO_REPORT struct report *report = report_create();
    struct cause *cause = ARRAY_ADD(report->causes);
    *cause = (struct cause){kind, ranks_of(suspects)};
    report->suspects = ranks_of(suspects);
    for (int rank = 0; rank < 3; rank++) {
        add_stack(report, ROLE_LEAD, short_format("%d", rank).text, stacks[rank]);
        cause_add_claim(cause,
                        (struct claim){rank < 2 ? CLAIM_WAITS_FOR_MESSAGE : CLAIM_WAITS_BEHIND,
                                       rankset_range(rank, rank + 1)});
    }
    return signature_of(report);
}

#define RECV(line) "main@a.c:" #line " MPI_Recv" LIBMPI

static void a_hang_goes_by_its_cause(void **state) {
    const char *const usual[] = {RECV(1), RECV(2), RECV(3)};
    const char *const other_bystander[] = {RECV(1), RECV(2), RECV(4)};
    const char *const other_side[] = {RECV(1), RECV(5), RECV(3)};
    const char *deadlock = signature_of_hang(CAUSE_DEADLOCK, "0", usual);
    assert_ptr_equal(deadlock, signature_of_hang(CAUSE_DEADLOCK, "1", other_bystander));
    assert_ptr_not_equal(deadlock, signature_of_hang(CAUSE_DEADLOCK, "0", other_side));
    const char *stopped = signature_of_hang(CAUSE_STOPPED, "0", usual);
    assert_ptr_equal(stopped, signature_of_hang(CAUSE_STOPPED, "1", usual));
    assert_ptr_not_equal(stopped, signature_of_hang(CAUSE_SILENT, "0", usual));
    assert_ptr_not_equal(signature_of_hang(CAUSE_LATE, "0", usual),
                         signature_of_hang(CAUSE_LATE, "1", usual));
}

static struct report *part_of_run(const char *ranks, const char *directory) {
    struct report *part = report_create();
    part->size = 2;
    add_host(part, directory, ranks);
    part->run = (struct job_run){intern_list((const char *[]){"./a", "", "\"b\" c"}, 3),
                                 intern(directory), intern("melt"), 5 * SECOND};
    return part;
}

static void the_run_is_that_of_the_lowest_rank_and_is_stored(void **state) {
    AUTO_REPORT struct report *later = part_of_run("1", "/b");
    AUTO_REPORT struct report *first = part_of_run("0", "/a");
    report_merge(later, first);
    const char *json = json_of(later);
    assert_contains(json, "\"arguments\": [\"./a\", \"\", \"\\\"b\\\" c\"], \"directory\": \"/a\", "
                          "\"name\": \"melt\", \"started_us\": 5000000}");
    AUTO_REPORT struct report *again = report_read_json(json, strlen(json), NULL);
    assert_text(json_of(again), json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_same_failure_has_the_same_signature),
        cmocka_unit_test(an_overflow_is_placed_at_its_recursion),
        cmocka_unit_test(a_hang_goes_by_its_cause),
        cmocka_unit_test(the_run_is_that_of_the_lowest_rank_and_is_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
