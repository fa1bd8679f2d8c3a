// The samples of views, against the per-rank counts from which random profiles are made.
#include "tests/support/support.h"
#include "tree-merge/analysis/verdict.h"
#include "viewer/model/browser.h"
#include "viewer/model/resymbolize_profile.h"

enum { RANKS = 5, STACKS = 12, ROUNDS = 60 };

struct truth {
    struct report *report;
    node_id ends[STACKS];
    uint64_t samples[STACKS][RANKS];
};

static void truth_release(struct truth *truth) {
    report_destroy(&truth->report);
}

static unsigned pick(unsigned choices) {
    static uint64_t rolls;
    require(choices > 0);
    return hash_mix(hash_mix(1, ++rolls), 2) % choices;
}

static const char *random_stack(void) {
    static const char *const frames[] = {"f@a.c:1", "f@a.c:2", "g@a.c:5", "g@a.c:6", "h@a.c:9"};
    static const char *const tails[] = {"", "", " at@/usr/include/v.h:1", " MPI_Wait!libmpi.so.40",
                                        " MPI_Wait!libmpi.so.40 poll!libc.so.6"};
    struct short_string stack = short_format("main@a.c:%u", 20 + pick(2));
    for (unsigned depth = pick(4); depth; depth--)
        stack = short_format("%s %s", stack.text, frames[pick(COUNT_OF(frames))]);
    return intern_format("%s%s", stack.text, tails[pick(COUNT_OF(tails))]);
}

static void add_rank(struct truth *truth, uint32_t rank) {
    struct tree *tree = &truth->report->tree;
    AUTO_FREE uint64_t *passing = NEW(uint64_t, tree->nodes.count);
    for (int i = 0; i < STACKS; i++)
        passing[truth->ends[i]] += truth->samples[i][rank];
    for (node_id id = tree->nodes.count; id-- > 0;) {
        struct weight weight = weight_of(passing[id], rank);
        if (passing[id])
            weight_merge(&tree_node(tree, id)->weight, &weight);
        passing[tree_node(tree, id)->parent] += passing[id];
    }
}

// A sparse one has about two ranks on a stack, so that a filter can often be exact.
static struct truth random_profile(bool is_sparse) {
    struct truth truth = {.report = report_create()};
    truth.report->size = RANKS;
    truth.report->trigger = TRIGGER_PROFILE;
    truth.report->flags[RANK_PROFILED] = rankset_range(0, RANKS);
    for (int i = 0; i < STACKS; i++) {
        const char *stack = random_stack();
        for (int rank = 0; rank < RANKS; rank++)
            if (rank == i % RANKS || !pick(is_sparse ? 8 : 2)) {
                truth.samples[i][rank] = 1 + pick(50);
                truth.ends[i] =
                    add_stack(truth.report, ROLE_LEAD, short_format("%d", rank).text, stack);
            }
    }
    for (uint32_t rank = 0; rank < RANKS; rank++)
        add_rank(&truth, rank);
    report_judge(truth.report);
    return truth;
}

static struct weight true_weight(const struct truth *truth, const struct browser *browser,
                                 node_id id) {
    struct weight weight = {0};
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        uint64_t samples = 0;
        for (int i = 0; i < STACKS; i++)
            if (display_is_within(browser->display, browser->display->view.shown_as[truth->ends[i]],
                                  id))
                samples += truth->samples[i][rank];
        struct weight own = weight_of(samples, rank);
        if (!browser->options.only || rankset_has(browser->options.only, rank))
            weight_merge(&weight, &own);
    }
    return weight;
}

static void check_samples(const struct truth *truth, const struct browser *browser) {
    const struct node_samples *node_samples = &browser->display->node_samples;
    for (node_id id = 0; !node_samples->is_estimated && id < browser->display->layout.count; id++) {
        struct weight expected = true_weight(truth, browser, id),
                      found = node_samples->of[id].weight;
        assert_int_equal(found.sum, expected.sum);
        assert_true(found.max >= expected.max);
        if (!node_samples->of[id].is_exact)
            continue;
        assert_int_equal(found.max, expected.max);
        assert_int_equal(found.max_rank, expected.max_rank);
        assert_int_equal(found.min, browser->options.only ? 0 : expected.min);
    }
}

static void check_cursor(struct browser *browser) {
    const struct display_tree *display = browser->display;
    assert_int_equal(browser->rows.items[browser_row(browser)], browser->selected);
    browser_select(browser, 1 + pick(display->layout.count - 1));
    if (!browser->options.by_function || browser->shows_callers)
        assert_text(tree_node(&browser->report->tree, browser->anchor)->frame.function,
                    display_node(display, browser->selected)->frame.function);
}

static void what_is_shown_as_exact_is_exact_and_bounds_hold(void **state) {
    size_t exact_filters = 0;
    for (int round = 0; round < ROUNDS; round++) {
        AUTO(truth_release) struct truth truth = random_profile(round % 2);
        AUTO(browser_release) struct browser browser;
        browser_init(&browser, truth.report, (struct view_options){0});
        for (int step = 0; step < 30; step++) {
            AUTO_RANKSET rankset *only = pick(3) ? NULL : rankset_range(pick(2), 2 + pick(4));
            browser_show(&browser, (struct view_options){pick(2), pick(2), THREADS_BUSY, only});
            check_cursor(&browser);
            browser_show_callers(&browser, pick(2));
            browser_sort(&browser, pick(2));
            exact_filters += only && !browser.display->node_samples.is_estimated;
            assert_true(only || !browser.display->node_samples.is_estimated);
            check_samples(&truth, &browser);
            check_cursor(&browser);
        }
    }
    assert_true(exact_filters > ROUNDS);
}

static void measures_that_get_one_name_stay_apart(void **state) {
    const char *first = intern("a+0x10"), *second = intern("a+0x20"), *name = intern("solve");
    struct measure measures[] = {{.name = first}, {.name = second, .place = first}};
    struct renaming renamings[] = {{second, name}, {first, name}, {first, name}};
    resymbolize_profile_rename(&(struct profile){.measures = {measures, COUNT_OF(measures)}},
                               (renaming_list){renamings, COUNT_OF(renamings)});
    assert_text(measures[0].name, "solve");
    assert_text(measures[1].name, "solve (a+0x20)");
    assert_text(measures[1].place, "solve");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_shown_as_exact_is_exact_and_bounds_hold),
        cmocka_unit_test(measures_that_get_one_name_stay_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
