// Which frames, threads and ranks a view shows.
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/model/tree_view.h"

#define SORT "sort@/usr/include/c++/12/algo.h:1 __sort@/usr/include/c++/12/algo.h:2"

static const char *shown(const char *stack, struct view_options options) {
    AUTO_REPORT struct report *report = report_create();
    node_id end = add_stack(report, ROLE_LEAD, "0", stack);
    AUTO(tree_view_release) struct tree_view view;
    tree_view_init(&view, &report->tree, options);
    AUTO_FREE struct frame *frames = tree_frames(&view.tree, view.shown_as[end]);
    struct buffer text = {0};
    for (size_t i = 0; i < tree_node(&view.tree, view.shown_as[end])->depth; i++)
        buffer_format(&text, "%s%s", i ? " " : "", frame_name(&frames[i]).text);
    return keep(buffer_take(&text));
}

static size_t frames_in(const struct report *report, struct view_options options) {
    AUTO(tree_view_release) struct tree_view view;
    tree_view_init(&view, &report->tree, options);
    return view.tree.nodes.count - 1;
}

static void internals_are_hidden(void **state) {
    static const struct {
        const char *stack, *shown;
    } cases[] = {{START_UP "main", "main"},
                 {"main MPI_Recv" LIBMPI " opal_progress" LIBMPI " poll" LIBC, "main MPI_Recv"},
                 {"main ompi_recv_f" LIBMPI " MPI_Recv" LIBMPI " poll" LIBC, "main MPI_Recv"},
                 {"main qsort" LIBC " msort" LIBC " compare", "main qsort compare"},
                 {"main " SORT " compare", "main sort compare"},
                 {"run!python3 eval!python3 eval!python3 kernel", "run kernel"},
                 {"clone3" LIBC " start_thread" LIBC " worker", "worker"},
                 {"_start", "_start"}};
    for (ROWS(row, cases))
        assert_text(shown(row->stack, (struct view_options){0}), row->shown);
}

static void internals_can_be_kept(void **state) {
    assert_text(
        shown("_start main MPI_Recv" LIBMPI " poll" LIBC, (struct view_options){.internals = true}),
        "_start main MPI_Recv poll");
}

static void merging_by_function_hides_the_same_frames(void **state) {
    assert_text(shown("main " SORT, (struct view_options){.by_function = true}), "main sort");
}

static void options_choose_lines_ranks_and_threads(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO_RANKSET rankset *only = ranks_of("5");
    add_stack(report, ROLE_OTHER, "1", "start_thread" LIBC " worker");
    assert_int_equal(frames_in(report, (struct view_options){0}), 5);
    assert_int_equal(frames_in(report, (struct view_options){.by_function = true}), 4);
    assert_int_equal(frames_in(report, (struct view_options){.only = only}), 2);
    assert_int_equal(frames_in(report, (struct view_options){.threads = THREADS_BUSY}), 6);
    assert_int_equal(frames_in(report, (struct view_options){.threads = THREADS_ALL}), 7);
}

static void nameless_frames_merge_by_their_function(void **state) {
    AUTO_REPORT struct report *report = report_create();
    for (uint32_t rank = 0; rank < 3; rank++) {
        struct frame frame = {.module = intern("/bin/a"), .offset = 0x101 + rank, .start = 0x100};
        node_id id = tree_child(&report->tree, ROOT, &frame);
        rankset_add(&tree_node(&report->tree, id)->ends[ROLE_LEAD], rank);
    }
    assert_int_equal(report->tree.nodes.count, 4);
    assert_int_equal(frames_in(report, (struct view_options){0}), 1);
}

static void no_view_loses_a_rank(void **state) {
    struct seed seed = {1};
    for (int job = 0; job < 200; job++) {
        AUTO_REPORT struct report *report = sample_part(&seed, job);
        AUTO(tree_view_release) struct tree_view view;
        tree_view_init(&view, &report->tree,
                       (struct view_options){.by_function = job & 1, .internals = job & 2});
        AUTO_RANKSET rankset *before = tree_ranks(&report->tree);
        AUTO_RANKSET rankset *after = tree_ranks(&view.tree);
        assert_true(rankset_equal(before, after));
        assert_null(tree_node(&view.tree, ROOT)->ends[ROLE_LEAD]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(internals_are_hidden),
        cmocka_unit_test(internals_can_be_kept),
        cmocka_unit_test(merging_by_function_hides_the_same_frames),
        cmocka_unit_test(options_choose_lines_ranks_and_threads),
        cmocka_unit_test(nameless_frames_merge_by_their_function),
        cmocka_unit_test(no_view_loses_a_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
