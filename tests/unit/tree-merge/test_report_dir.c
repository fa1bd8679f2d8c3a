// Report directories.
#include <sys/stat.h>

#include "common/files.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "tree-merge/storage/report_dir.h"

static const char *path_in(const char *directory, const char *name) {
    return keep(text_format("%s/%s", directory, name));
}

static const char *contents_of(const char *directory, const char *name) {
    struct buffer contents = {0};
    assert_true(file_read(path_in(directory, name), 1 << 20, &contents, NULL));
    return keep(buffer_take(&contents));
}

static const char *name_for(const char *parent, uint64_t incident, bool create) {
    struct report_dir store = {.parent = parent, .job_id = "4711", .incident = incident};
    char *path = report_dir_find(&store, create, NULL);
    return path ? text_basename(keep(path)) : NULL;
}

static void each_incident_has_one_number(void **scratch) {
    assert_text(name_for(*scratch, 70, false), NULL);
    assert_text(name_for(*scratch, 70, true), "atp.4711-1");
    assert_text(name_for(*scratch, 50, true), "atp.4711-2");
    assert_text(name_for(*scratch, 70, true), "atp.4711-1");
    assert_text(name_for(*scratch, 50, false), "atp.4711-2");
}

static void names_that_are_taken_are_passed_over(void **scratch) {
    assert_true(directory_make(path_in(*scratch, "atp.4711-1"), NULL));
    assert_true(file_publish(path_in(*scratch, "atp.4711-2"), "", 0, FILE_ONCE, NULL));
    assert_text(name_for(*scratch, 1, true), "atp.4711-3");
}

static void a_report_is_written_in_private_and_named_for_a_shell(void **scratch) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO(buffer_release) struct buffer summary = {0};
    struct report_dir store = {.parent = path_in(*scratch, "new/my runs"), .job_id = "4711"};
    const char *directory = keep(report_dir_save(&store, report, &summary));
    assert_contains(summary.data, keep(text_format("Explore it with: atpview '%s'\n", directory)));
    assert_text(contents_of(directory, "report.json"), json_of(report));
    assert_contains(contents_of(directory, "report.txt"), "<- SIGSEGV");
    assert_contains(contents_of(directory, "atpMergedBT.dot"), "label=\"main\"");
    assert_contains(contents_of(directory, "atpMergedBT_line.dot"), "main@solver.c:39");
    struct stat status;
    require(stat(directory, &status) == 0);
    assert_int_equal(status.st_mode & 077, 0);
}

// A file blocks the way, since permissions would not stop root.
static void an_unwritable_directory_is_named(void **scratch) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO(buffer_release) struct buffer summary = {0};
    struct report_dir store = {.parent = path_in(*scratch, "file"), .job_id = "4711"};
    assert_true(file_publish(store.parent, "", 0, FILE_ONCE, NULL));
    assert_null(report_dir_save(&store, report, &summary));
    assert_contains(summary.data, "The report was not saved: ");
    assert_contains(summary.data, store.parent);
    assert_false(report_dir_write_part(&store, report, NULL));
}

static void a_part_is_named_for_its_lowest_rank(void **scratch) {
    AUTO_REPORT struct report *part = report_create();
    add_host(part, "n2", "8-15");
    assert_true(
        report_dir_write_part(&(struct report_dir){.parent = *scratch, .job_id = "7"}, part, NULL));
    assert_text(contents_of(*scratch, "atp.7-1/part-8.json"), json_of(part));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(each_incident_has_one_number),
        scratch_test(names_that_are_taken_are_passed_over),
        scratch_test(a_report_is_written_in_private_and_named_for_a_shell),
        scratch_test(an_unwritable_directory_is_named),
        scratch_test(a_part_is_named_for_its_lowest_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
