// Loading, comparing and folded stacks.
#include <unistd.h>

#include "common/files.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/analysis/diff.h"
#include "tree-merge/dot/dot.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/folded.h"
#include "tree-merge/storage/report_load.h"

static char *put(const char *directory, const char *name, const char *text) {
    const char *path = keep(text_format("%s/%s", directory, name));
    require(file_publish(path, text, strlen(text), FILE_REPLACE, NULL));
    return (char *)path;
}

static struct report *job_with(const char *ranks, const char *frames) {
    struct report *report = report_create();
    report->job_id = intern("4711");
    report->size = 6;
    add_stack(report, ROLE_LEAD, ranks, frames);
    return report;
}

static const char *part_with(const char *ranks) {
    AUTO_REPORT struct report *part = job_with(ranks, "main");
    return json_of(part);
}

// The report's JSON, or the error.
static const char *loaded(char *first, char *second) {
    AUTO(origin_release) struct origin origin;
    struct error error;
    AUTO_REPORT struct report *report =
        report_load((char *[]){first, second}, second ? 2 : 1, &origin, &error);
    return report ? json_of(report) : keep(text_copy(error.text));
}

static const char *as_windows_saves_it(const char *text) {
    struct buffer saved = {0};
    buffer_add(&saved, "\xef\xbb\xbf");
    for (; *text; text++) {
        buffer_add(&saved, *text == '\n' ? "\r" : "");
        buffer_append(&saved, text, 1);
    }
    return keep(buffer_take(&saved));
}

static void crlf_and_a_byte_order_mark_change_nothing(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO(buffer_release) struct buffer dot = {0};
    report_write_dot(report, false, &dot);
    const char *texts[] = {json_of(report), dot.data};
    for (ROWS(text, texts)) {
        const char *plain = loaded(put(*state, "plain", *text), NULL);
        assert_contains(plain, "store_cell");
        assert_text(loaded(put(*state, "saved", as_windows_saves_it(*text)), NULL), plain);
    }
}

static void parts_are_merged_and_a_damaged_one_is_noted(void **state) {
    put(*state, "report.json", part_with("0-1"));
    put(*state, "part-1.json", part_with("1-3"));
    put(*state, "part-4.json", "{\"format\": \"atp-rep");
    const char *merged = loaded(*state, NULL);
    assert_contains(merged, "\"missing\": \"4-5\"");
    assert_contains(merged, "1 of 3 files was left out");
    assert_contains(merged, "part-4.json: it is cut short");
}

static void what_is_not_one_report_is_not_merged(void **state) {
    AUTO_REPORT struct report *other = job_with("3", "main");
    other->job_id = intern("4712");
    char *first = put(*state, "a.json", part_with("0-2"));
    assert_contains(loaded(first, put(*state, "b.json", part_with("3-5"))), "\"missing\": \"\"");
    assert_contains(loaded(first, put(*state, "c.json", part_with("2"))),
                    "not parts of one report");
    assert_contains(loaded(first, put(*state, "d.json", json_of(other))), "of different jobs");
}

static void a_directory_of_dot_files_needs_one_that_stands_out(void **state) {
    const char *graph = "digraph { 1 [label=solve] 0 -> 1 [label=\"[0]\"] }";
    assert_contains(loaded(*state, NULL), "there is no report in");
    put(*state, "00_app.2D.dot", graph);
    assert_contains(loaded(*state, NULL), "\"solve\"");
    put(*state, "00_app.3D.dot", "");
    assert_contains(loaded(*state, NULL), "there are 2 .dot files");
    put(*state, "atpMergedBT_line.dot", graph);
    assert_contains(loaded(*state, NULL), "\"solve\"");
}

static void size_is_limited(void **state) {
    char *path = put(*state, "report.json", "{");
    require(truncate(path, REPORT_BYTE_LIMIT + 1L) == 0);
    assert_contains(loaded(path, NULL), "larger than the limit of 512 MiB");
}

static const char *compared(const struct report *before, const struct report *after,
                            struct view_options options) {
    AUTO(diff_release) struct diff diff;
    struct buffer out = {0};
    diff_init(&diff, before, after, options);
    diff_write(&diff, &out);
    return keep(buffer_take(&out));
}

static void a_diff_groups_ranks_by_their_move(void **state) {
    AUTO_REPORT struct report *before = job_with("0-4", "main@a.c:1 f@a.c:5");
    AUTO_REPORT struct report *after = job_with("0-1", "main@a.c:2 f@a.c:5");
    add_stack(after, ROLE_LEAD, "3,5", "main@a.c:1 f@a.c:5");
    add_stack(after, ROLE_LEAD, "4", "main@a.c:1 f@a.c:6");
    add_stack(after, ROLE_OTHER, "3", "worker");
    assert_text(compared(before, after, (struct view_options){.threads = THREADS_ALL}),
                "Between the two, ranks 0-1,4 moved and rank 3 did not. Rank 2 no longer has a "
                "stack. Rank 5 had no stack before.\n\n"
                "[3]    still in f at a.c:5\n"
                "[2]    f at a.c:5 -> no stack\n"
                "[4]    f at a.c:5 -> f at a.c:6\n"
                "[5]    no stack -> f at a.c:5\n"
                "[0-1]  f at a.c:5 (by way of main at a.c:1) -> "
                "f at a.c:5 (by way of main at a.c:2)\n");
    assert_contains(compared(before, after, (struct view_options){.by_function = true}),
                    "no rank moved");
}

static void spinning_inside_mpi_is_no_move(void **state) {
    AUTO_REPORT struct report *before = job_with("0-5", "main MPI_Recv" LIBMPI " poll" LIBC);
    AUTO_REPORT struct report *after = job_with("0-5", "main MPI_Recv" LIBMPI " sched_yield" LIBC);
    assert_contains(compared(before, after, (struct view_options){0}), "no rank moved");
    assert_contains(compared(before, after, (struct view_options){.internals = true}),
                    "ranks 0-5 moved");
}

static void folded_stacks_count_ranks(void **state) {
    AUTO_REPORT struct report *report = job_with("0-4", "main@/s/a.c:1 f;g@a;b.c:2");
    add_stack(report, ROLE_LEAD, "5", "main@/s/a.c:1");
    AUTO(buffer_release) struct buffer out = {0};
    report_write_folded(report, (struct view_options){0}, &out);
    report_write_folded(report, (struct view_options){.by_function = true}, &out);
    assert_text(out.data, "main (a.c:1) 1\nmain (a.c:1);f:g (a:b.c:2) 5\nmain 1\nmain;f:g 5\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(crlf_and_a_byte_order_mark_change_nothing),
        scratch_test(parts_are_merged_and_a_damaged_one_is_noted),
        scratch_test(what_is_not_one_report_is_not_merged),
        scratch_test(a_directory_of_dot_files_needs_one_that_stands_out),
        scratch_test(size_is_limited),
        cmocka_unit_test(a_diff_groups_ranks_by_their_move),
        cmocka_unit_test(spinning_inside_mpi_is_no_move),
        cmocka_unit_test(folded_stacks_count_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
