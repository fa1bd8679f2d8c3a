// The cursor, filters and the key table, without a terminal.
#include "common/files.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"
#include "viewer/model/keep_selection.h"
#include "viewer/model/rank_filter.h"
#include "viewer/model/search.h"
#include "viewer/ui/timeline_keys.h"

static const char *anchor_of(const struct browser *browser) {
    const struct frame *frame = &tree_node(&browser->report->tree, browser->anchor)->frame;
    return keep(text_format("%u: %s", browser->rank, frame_label(frame).text));
}

static void a_merged_node_stands_for_the_frame_of_its_rank(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO(browser_release) struct browser browser;
    browser_init(&browser, report, (struct view_options){.by_function = true});
    assert_text(anchor_of(&browser), "4: store_cell  solver.c:12 (inlined)");
    browser_select(&browser, browser.rows.items[0]);
    assert_text(anchor_of(&browser), "4: main  solver.c:39");
    browser_step_rank(&browser, true);
    assert_text(anchor_of(&browser), "5: main  solver.c:41");
    assert_true(browser_select_rank(&browser, 2));
    assert_text(anchor_of(&browser), "2: MPI_Barrier");
}

static void without_a_failure_it_opens_on_a_suspect_or_the_rarest(void **state) {
    AUTO_REPORT struct report *report = report_create();
    report->size = 8;
    add_stack(report, ROLE_LEAD, "0-4", "main common");
    add_stack(report, ROLE_LEAD, "5-6", "main suspect");
    add_stack(report, ROLE_LEAD, "7", "main rare");
    AUTO(browser_release) struct browser unjudged, judged;
    browser_init(&unjudged, report, (struct view_options){0});
    assert_text(anchor_of(&unjudged), "7: rare");
    report->suspects = ranks_of("6");
    browser_init(&judged, report, (struct view_options){0});
    assert_text(anchor_of(&judged), "6: suspect");
}

static void a_failure_in_a_library_opens_on_the_line_that_called_it(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    report->failures.items[0].node = add_stack(report, ROLE_LEAD, "4", "main@a.c:7 memcpy" LIBC);
    AUTO(browser_release) struct browser browser;
    browser_init(&browser, report, (struct view_options){0});
    assert_text(anchor_of(&browser), "4: main  a.c:7");
    assert_ptr_equal(browser_failure(&browser), report->failures.items);
    browser_select_rank(&browser, 0);
    assert_null(browser_failure(&browser));
}

static void ranks_are_stepped_through_both_ways(void **state) {
    AUTO_REPORT struct report *report = report_create();
    add_stack(report, ROLE_LEAD, "3,10-30:10,1000000", "main");
    AUTO(browser_release) struct browser browser;
    browser_init(&browser, report, (struct view_options){0});
    static const uint32_t backwards[] = {1000000, 30, 20, 10, 3};
    for (ROWS(rank, backwards)) {
        browser_step_rank(&browser, false);
        assert_int_equal(browser.rank, *rank);
    }
}

static void folds_outlast_a_toggle(void **state) {
    AUTO_REPORT struct report *report = sample_crash();
    AUTO(browser_release) struct browser browser;
    browser_init(&browser, report, (struct view_options){0});
    browser_fold(&browser, search_display(browser.display, "solver.c:41", 0, true).node, true);
    browser_show(&browser, (struct view_options){.internals = true});
    assert_int_equal(browser.rows.count, 3 + 3 + 1);
    browser_show(&browser, (struct view_options){0});
    assert_int_equal(browser.rows.count, 3 + 1);
}

static void a_new_snapshot_keeps_the_rank_its_frame_and_the_folds(void **state) {
    AUTO_REPORT struct report *before = report_create(), *after = report_create();
    add_stack(before, ROLE_LEAD, "0-2", "main solve halo");
    add_stack(before, ROLE_LEAD, "3", "main dump write");
    add_stack(after, ROLE_LEAD, "0,3", "main dump close");
    add_stack(after, ROLE_LEAD, "1-2", "main solve reduce");
    AUTO(browser_release) struct browser earlier, later;
    browser_init(&earlier, before, (struct view_options){0});
    browser_fold(&earlier, search_display(earlier.display, "dump", 0, true).node, true);
    browser_select_rank(&earlier, 2);
    browser_select(&earlier, search_display(earlier.display, "solve", 0, true).node);
    browser_init(&later, after, earlier.options);
    keep_selection(&later, &earlier);
    assert_text(anchor_of(&later), "2: solve");
    assert_int_equal(later.rows.count, 4);
}

static void act_at_random(struct browser *browser, struct seed *seed) {
    AUTO_RANKSET rankset *only = rankset_range(roll(seed, 24), roll(seed, 24));
    node_id id = roll(seed, browser->display->layout.count);
    uint32_t choice = roll(seed, 8);
    if (choice == 0)
        browser_fold(browser, id, roll(seed, 2));
    else if (choice == 1)
        browser_fold_all(browser, roll(seed, 2));
    else if (choice == 2 && id != ROOT)
        browser_select(browser, id);
    else if (choice == 3)
        browser_step_rank(browser, roll(seed, 2));
    else if (choice == 4)
        browser_select_rank(browser, roll(seed, 24));
    else if (choice == 5)
        browser_prepare(browser);
    else
        browser_show(browser,
                     (struct view_options){roll(seed, 2), roll(seed, 2), roll(seed, 3), only});
}

static void the_cursor_is_always_on_a_row_and_a_frame_of_its_rank(void **state) {
    struct seed seed = {1};
    for (int job = 0; job < 300; job++) {
        AUTO_REPORT struct report *report = sample_part(&seed, job);
        AUTO(layout_release) struct layout whole;
        AUTO(browser_release) struct browser browser;
        layout_init(&whole, &report->tree, NULL);
        browser_init(&browser, report, (struct view_options){0});
        for (int step = 0; step < 40; step++, act_at_random(&browser, &seed)) {
            if (!browser.rows.count)
                continue;
            assert_int_equal(browser.rows.items[browser_row(&browser)], browser.selected);
            assert_true(
                rankset_has(display_place(browser.display, browser.selected)->ranks, browser.rank));
            assert_int_not_equal(browser.anchor, ROOT);
            assert_true(rankset_has(whole.of[browser.anchor].ranks, browser.rank));
        }
    }
}

static void a_large_report_keeps_only_the_displays_that_a_toggle_needs(void **state) {
    AUTO_REPORT struct report *report = report_create();
    for (uint32_t line = 1; line <= 60000; line++) {
        struct frame frame = {.function = intern("f"), .file = intern("a.c"), .line = line};
        node_id id = tree_child(&report->tree, ROOT, &frame);
        tree_node(&report->tree, id)->ends[ROLE_LEAD] = rankset_range(line, line + 1);
    }
    AUTO(browser_release) struct browser browser;
    browser_init(&browser, report, (struct view_options){.by_function = true});
    for (int step = 0; step < 2; step++) {
        browser_show(&browser, (struct view_options){.by_function = true, .internals = step});
        while (!browser_is_prepared(&browser))
            browser_prepare(&browser);
        size_t kept = 0;
        for (ROWS(slot, browser.displays.slots))
            kept += *slot != NULL;
        assert_int_equal(kept, 4);
    }
}

static void filters_take_ranks_hosts_and_states(void **state) {
    static const char *const cases[][2] = {{"[0-1, 5]", "0-1,5"},
                                           {"all", "0-5"},
                                           {"n1, N3", "0-1,4-5"},
                                           {"n[1,3-9] n2", "0-5"},
                                           {"n[002]", "2-3"},
                                           {"*2,suspects", "2-4"},
                                           {"spinning", "0-3,5"},
                                           {"6", "there is no rank 6: the job has ranks 0 to 5"},
                                           {"n1,n4", "no host is called 'n4'; the first is n1"},
                                           {"n[1", "no host is called 'n[1'; the first is n1"},
                                           {"blocked", "no rank is blocked"},
                                           {" ", "name some ranks or hosts, such as 0-3,7"}};
    AUTO_REPORT struct report *report = sample_crash();
    for (ROWS(row, cases)) {
        AUTO_RANKSET rankset *ranks = NULL;
        struct error error;
        bool parsed = rank_filter_parse(report, (*row)[0], &ranks, &error);
        assert_text(parsed ? keep(rankset_format(ranks)) : error.text, (*row)[1]);
    }
}

static void check_bindings(const struct viewer *viewer, const struct hint *hints) {
    for (const struct key_binding *binding = viewer->bindings; binding->help; binding++) {
        AUTO_FREE char *keys = text_copy(binding->keys ? binding->keys : "");
        for (char *key = strtok(keys, " "); key; key = strtok(NULL, " "))
            assert_ptr_equal(keys_find_current(viewer, key), binding);
    }
    for (const struct hint *hint = hints; hint->key; hint++)
        assert_non_null(keys_find_current(viewer, hint->key));
}

static void no_key_is_bound_twice_and_every_hint_is_bound(void **state) {
    check_bindings(&(struct viewer){.bindings = key_table}, hint_table);
    check_bindings(&(struct viewer){.bindings = timeline_key_table, .shows_timeline = true},
                   timeline_hint_table);
}

static void check_manual(const char *heading, const struct key_binding *bindings, const char *end) {
    AUTO(buffer_release) struct buffer manual = {0}, table = {0}, section = {0};
    require(file_read(ATPVIEW_MANUAL, 1 << 20, &manual, NULL));
    buffer_add(&table, heading);
    for (const struct key_binding *binding = bindings; binding->help; binding++)
        if (binding->keys)
            buffer_format(&table, ".TP 14\n.B %s\n%s\n", binding->keys, binding->help);
        else
            buffer_format(&table, ".SS %s\n", binding->help);
    const char *at = strstr(manual.data, heading);
    for (; at && *at && !text_starts(at, end); at++)
        buffer_append(&section, at, *at != '\\');
    assert_text(section.data, table.data);
}

static void the_manual_lists_the_key_table(void **state) {
    check_manual(".SH KEYS\n", key_table, ".PP");
    check_manual(".SH KEYS OF THE TIMELINE\n", timeline_key_table, ".SH OPTIONS");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_merged_node_stands_for_the_frame_of_its_rank),
        cmocka_unit_test(without_a_failure_it_opens_on_a_suspect_or_the_rarest),
        cmocka_unit_test(a_failure_in_a_library_opens_on_the_line_that_called_it),
        cmocka_unit_test(ranks_are_stepped_through_both_ways),
        cmocka_unit_test(folds_outlast_a_toggle),
        cmocka_unit_test(a_new_snapshot_keeps_the_rank_its_frame_and_the_folds),
        cmocka_unit_test(the_cursor_is_always_on_a_row_and_a_frame_of_its_rank),
        cmocka_unit_test(a_large_report_keeps_only_the_displays_that_a_toggle_needs),
        cmocka_unit_test(filters_take_ranks_hosts_and_states),
        cmocka_unit_test(no_key_is_bound_twice_and_every_hint_is_bound),
        cmocka_unit_test(the_manual_lists_the_key_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
