// The sections for counters and hot loops: merging them, and what is shown of them.
#include "tests/support/support.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/tuning/counter_summary.h"
#include "tree-merge/render/tuning/loop_summary.h"

static void add_event(struct report *report, uint32_t rank, const char *name, uint64_t amount,
                      uint64_t samples) {
    struct counters *counters = &report->counters;
    uint32_t position = counters->events.count;
    name = intern(name);
    *ARRAY_ADD(counters->events) =
        (struct counted_event){name, name, position, .weight = weight_of(amount, rank)};
    *ARRAY_ADD(counters->ranks) = (struct rank_count){rank, name, amount};
    *ARRAY_ADD(counters->functions) =
        (struct function_count){name, intern("solve"), samples, weight_of(amount / 2, rank)};
}

static void add_problem(struct report *report, uint32_t rank, const char *name, const char *why) {
    *ARRAY_ADD(report->counters.events) = (struct counted_event){intern(name), .position = 9};
    *ARRAY_ADD(report->counters.problems) =
        (struct counter_problem){intern(name), intern(why), false, rankset_range(rank, rank + 1)};
}

static void add_loop(struct report *report, uint32_t line, const char *remark) {
    report->loops.were_sought = true;
    *ARRAY_ADD(report->loops.list) = (struct hot_loop){.file = intern("a.c"),
                                                       .function = intern("solve"),
                                                       .line = line,
                                                       .last_line = line + 2,
                                                       .samples = line,
                                                       .remark = intern(remark)};
}

static struct report *part_of(uint32_t rank, uint32_t size) {
    struct report *report = report_create();
    report->size = size;
    rankset_add(&report->flags[RANK_PROFILED], rank);
    add_event(report, rank, "cycles", 2000000000 + 2 * rank, 100);
    add_event(report, rank, "instructions", 3000000000, 100);
    add_event(report, rank, "cache-references", 4000000, 100);
    add_event(report, rank, "cache-misses", 500000, 1);
    report->counters.events.items[0].paused_percent = 25 + rank % 2;
    add_problem(report, rank, "cs", rank % 2 ? "it is odd" : "it is even");
    add_loop(report, 1 + rank % 5, "control flow in loop");
    report_tidy(report);
    return report;
}

// Takes the ranks in steps of `stride`, which has no factor in common with `size`, and merges them
// in groups first.
static struct report *merged(uint32_t size, uint32_t stride, uint32_t group_size) {
    struct report *whole = report_create();
    for (uint32_t first = 0; first < size; first += group_size) {
        AUTO_REPORT struct report *group = report_create();
        for (uint32_t i = first; i < MIN(first + group_size, size); i++) {
            AUTO_REPORT struct report *part = part_of(i * stride % size, size);
            report_merge(group, part);
        }
        report_merge(whole, group);
    }
    return whole;
}

static void merging_ignores_order_and_stays_small(void **state) {
    AUTO_REPORT struct report *one = merged(600, 1, 30), *other = merged(600, 7, 280);
    const char *json = json_of(one);
    assert_text(json_of(other), json);
    assert_int_equal(one->counters.ranks.count, 4 * COUNTED_RANK_LIMIT);
    assert_int_equal(one->counters.functions.count, 4);
    assert_int_equal(one->loops.list.count, 5);
    assert_int_equal(one->counters.events.items[0].weight.max_rank, 599);
    AUTO_REPORT struct report *again = report_read_json(json, strlen(json), NULL);
    require(again);
    assert_text(json_of(again), json);
}

static const char *summary_of(const struct report *report, bool whole,
                              void (*write)(const struct report *, bool, struct buffer *)) {
    struct buffer text = {0};
    write(report, whole, &text);
    return keep(buffer_take(&text));
}

static void ratios_need_enough_samples_and_equal_modes(void **state) {
    AUTO_REPORT struct report *report = merged(2, 1, 1);
    const char *text = summary_of(report, true, counter_summary_write);
    assert_contains(text, "instructions per cycle  % cache misses");
    assert_contains(text, " 1.50            12.5                                0.17  Mean\n");
    assert_contains(text, " 1.50               -                                   -  solve\n");
    assert_contains(text, "cycles shared a hardware counter, and is scaled from as little as 74%");
    assert_contains(text, "Not counted on rank 1 (it is odd): cs.\n");
    report->counters.events.items[0].lacks_kernel = true;
    assert_lacks(summary_of(report, true, counter_summary_write), "per cycle");
}

static void assert_fits(const char *text) {
    assert_int_equal(occurrences(text, "\n"), 3);
    for (; *text; text = strchr(text, '\n') + 1)
        assert_in_range(strcspn(text, "\n"), 1, 100);
}

static void each_takes_three_lines_of_the_screen(void **state) {
    AUTO_REPORT struct report *report = merged(7, 1, 1);
    add_problem(report, 0, repeated("long", 30), "a third reason");
    add_loop(report, 90, repeated("wordy ", 40));
    report->loops.advice = intern(repeated("advice ", 40));
    report_tidy(report);
    assert_fits(summary_of(report, false, loop_summary_write));
    assert_contains(summary_of(report, false, loop_summary_write), "\nadvice");
    assert_fits(summary_of(report, false, counter_summary_write));
    assert_contains(summary_of(report, false, counter_summary_write), "\nNot counted");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_ignores_order_and_stays_small),
        cmocka_unit_test(ratios_need_enough_samples_and_equal_modes),
        cmocka_unit_test(each_takes_three_lines_of_the_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
