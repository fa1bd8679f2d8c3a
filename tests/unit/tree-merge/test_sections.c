// What holds for every section of a report.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"

// Copies the tree into one that numbers its nodes in another order.
static void renumber(struct report *report) {
    AUTO(tree_release) struct tree old = report->tree;
    tree_init(&report->tree);
    AUTO(layout_release) struct layout layout;
    layout_init(&layout, &old, NULL);
    for (size_t position = layout.count; position-- > 1;) {
        node_id id = layout.order[position];
        AUTO_FREE struct frame *frames = tree_frames(&old, id);
        tree_path(&report->tree, frames, tree_node(&old, id)->depth);
    }
    AUTO_FREE node_id *moved = tree_merge(&report->tree, &old);
    report_move_nodes(report, moved);
}

static void entries_follow_their_nodes_to_a_new_tree(void **state) {
    struct seed seed = {1};
    for (int job = 0; job < 100; job++) {
        AUTO_REPORT struct report *report = job ? sample_part(&seed, job) : sample_crash();
        const char *before = json_of(report);
        renumber(report);
        assert_text(json_of(report), before);
    }
}

// The words are those that version 0.1.0 stored.
static void stored_exit_reasons_keep_their_kind_and_verdict(void **state) {
    static const struct {
        enum exit_reason_kind kind;
        const char *text, *place;
    } cases[] = {
        {REASON_EARLY_EXIT, "exited with status 3 before MPI_Finalize", "MPI_Send at a.c:7"},
        {REASON_MPI_ABORT, "called MPI_Abort with code 3", "main at a.c:7"},
        {REASON_MPI_ERROR, "hit a fatal MPI error", "MPI_Send at a.c:7"},
        {REASON_VANISHED, "vanished, as by SIGKILL", "MPI_Send at a.c:7"},
        {REASON_UNKNOWN, "did something new", "MPI_Send at a.c:7"},
    };
    for (ROWS(row, cases)) {
        AUTO_REPORT struct report *stored = report_create();
        stored->size = 1;
        *ARRAY_ADD(stored->failures) = (struct failure){
            .trigger = TRIGGER_ABORT,
            .node = add_stack(stored, ROLE_LEAD, "0", "main@a.c:7 MPI_Send" LIBMPI),
            .ranks = ranks_of("0"),
            .exit_reason.text = intern(row->text)};
        const char *json = json_of(stored);
        AUTO_REPORT struct report *report = report_read_json(json, strlen(json), NULL);
        require(report && report->failures.count == 1);
        assert_int_equal(report->failures.items[0].exit_reason.kind, row->kind);
        report_judge(report);
        assert_text(report->verdict,
                    intern_format("Rank 0 %s in %s.",
                                  row->kind == REASON_VANISHED ? "vanished" : row->text,
                                  row->place));
        if (row->kind != REASON_UNKNOWN)
            assert_text(exit_reason_make(row->kind, 3).text, row->text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_follow_their_nodes_to_a_new_tree),
        cmocka_unit_test(stored_exit_reasons_keep_their_kind_and_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
