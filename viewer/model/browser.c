#include "viewer/model/browser.h"

#include "tree-merge/model/call_site.h"
#include <string.h>

static struct display_key key_of(const struct browser *browser) {
    return (struct display_key){browser->options, browser->shows_callers};
}

static void list_rows(struct browser *browser) {
    const struct layout *layout = &browser->display->layout;
    browser->rows.items = memory_resize(browser->rows.items, layout->count, sizeof(node_id));
    browser->rows.count = 0;
    for (size_t position = 1; position < layout->count;) {
        node_id id = layout->order[position];
        browser->rows.items[browser->rows.count++] = id;
        position += browser->folded[id] ? layout->of[id].size : 1;
    }
}

// Of the rank's stacks that pass through a node of the display tree, where one ends in the report's
// tree. The lead thread's is preferred.
static node_id end_of(const struct browser *browser, uint32_t rank, node_id through) {
    for (enum role role = 0; role < ROLE_COUNT; role++)
        ARRAY_EACH (end, browser->ends) {
            node_id shown = browser->display->view.shown_as[*end];
            if (shown != ROOT && display_is_within(browser->display, shown, through) &&
                rankset_has(tree_node(&browser->report->tree, *end)->ends[role], rank))
                return *end;
        }
    return ROOT;
}

// The node that is `steps` above `id`, or ROOT.
static node_id climb(const struct tree *tree, node_id id, uint32_t steps) {
    for (; steps && id != ROOT; steps--)
        id = tree_node(tree, id)->parent;
    return id;
}

// A node also stands for the hidden frames under it, so it is the outermost that counts.
static void update_anchor(struct browser *browser) {
    const struct display_tree *display = browser->display;
    const struct tree_view *view = browser->shows_callers ? &display->top_down : &display->view;
    node_id end = end_of(browser, browser->rank, browser->selected), shown = browser->selected;
    if (browser->shows_callers) {
        uint32_t callers = display_node(display, display->view.shown_as[end])->depth -
                           display_node(display, shown)->depth;
        shown = view->shown_as[end];
        shown = climb(&view->tree, shown, tree_node(&view->tree, shown)->depth - 1 - callers);
    }
    browser->anchor = ROOT;
    for (node_id id = end; id != ROOT; id = tree_node(&browser->report->tree, id)->parent)
        if (view->shown_as[id] == shown)
            browser->anchor = id;
}

// In an inverted tree a stack ends at main, and what matters of it is at the other end.
static node_id innermost(const struct browser *browser, node_id end) {
    const struct tree *tree = &browser->display->view.tree;
    return browser->shows_callers ? climb(tree, end, tree_node(tree, end)->depth - 1) : end;
}

static void reveal(struct browser *browser, node_id id) {
    bool was_hidden = false;
    browser->selected = id;
    while ((id = display_node(browser->display, id)->parent) != ROOT) {
        was_hidden |= browser->folded[id];
        browser->folded[id] = false;
    }
    if (was_hidden)
        list_rows(browser);
}

void browser_select(struct browser *browser, node_id id) {
    const rankset *ranks = display_place(browser->display, id)->ranks;
    uint32_t suspect = browser->display->of[id].suspect;
    if (!rankset_has(ranks, browser->rank))
        browser->rank = suspect < RANK_LIMIT ? suspect : rankset_first(ranks);
    reveal(browser, id);
    update_anchor(browser);
}

node_id browser_stack_end(const struct browser *browser, uint32_t rank) {
    node_id end = browser->display->view.shown_as[end_of(browser, rank, ROOT)];
    return rankset_has(display_place(browser->display, end)->ranks, rank) ? end : ROOT;
}

bool browser_select_rank(struct browser *browser, uint32_t rank) {
    node_id end = browser_stack_end(browser, rank);
    if (end == ROOT)
        return false;
    browser->rank = rank;
    browser_select(browser, innermost(browser, end));
    return true;
}

static void select_suspect_stack(struct browser *browser) {
    const struct display_tree *display = browser->display;
    ARRAY_EACH (failure, browser->report->failures) {
        node_id id = display->view.shown_as[failure->node];
        if (display->of[id].failure) {
            browser->rank = rankset_first(failure->ranks);
            browser_select(browser, id);
            return;
        }
    }
    browser->rank = RANK_LIMIT;
    if (!browser_select_rank(browser, display->of[ROOT].suspect))
        browser_select(
            browser,
            innermost(browser, display->stacks.count ? display->stacks.items[0].end : ROOT));
}

// The anchor is the innermost frame that is shown, which may not be the one that ended the rank.
static struct call_site site_to_open(const struct browser *browser) {
    const struct failure *failure = browser_failure(browser);
    const struct tree *tree = &browser->report->tree;
    if (failure)
        return call_site_of(tree, failure->node);
    return report_is_profile(browser->report) ? call_site_innermost(tree, browser->anchor)
                                              : call_site_of(tree, browser->anchor);
}

// The user's own line is what the verdict quotes, and where gdb has variables to show.
void browser_select_suspect(struct browser *browser) {
    const struct tree *tree = &browser->report->tree;
    select_suspect_stack(browser);
    if (browser->shows_callers)
        return;
    struct call_site site = site_to_open(browser);
    node_id id = site.user_node;
    if (id != browser->anchor && (tree_node(tree, id)->frame.line || site.error_wrapper) &&
        browser->display->view.shown_as[id] != ROOT)
        browser_select(browser, browser->display->view.shown_as[id]);
}

const struct failure *browser_failure(const struct browser *browser) {
    ARRAY_EACH (failure, browser->report->failures)
        if (rankset_has(failure->ranks, browser->rank) &&
            display_is_within(browser->display, browser->display->view.shown_as[failure->node],
                              browser->selected))
            return failure;
    return NULL;
}

// The highest member below `rank`, of which there is one.
static uint32_t rank_before(const rankset *ranks, uint32_t rank) {
    uint32_t low = rankset_first(ranks), high = rank - 1;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (rankset_next(ranks, middle) < rank)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

void browser_step_rank(struct browser *browser, bool forward) {
    const rankset *ranks = display_place(browser->display, browser->selected)->ranks;
    uint32_t rank = browser->rank, first = rankset_first(ranks), last = rankset_last(ranks);
    if (!ranks)
        return;
    if (forward)
        browser->rank = rank == last ? first : rankset_next(ranks, rank + 1);
    else
        browser->rank = rank == first ? last : rank_before(ranks, rank);
    update_anchor(browser);
}

bool browser_step_stack(struct browser *browser, bool forward) {
    const struct layout *layout = &browser->display->layout;
    long step = forward ? 1 : -1;
    for (long at = layout->of[browser->selected].position + step;
         at > 0 && at < (long)layout->count; at += step) {
        const struct node *node = display_node(browser->display, layout->order[at]);
        if (node_ends_stack(node)) {
            browser_select(browser, layout->order[at]);
            return true;
        }
    }
    return false;
}

size_t browser_row(const struct browser *browser) {
    uint32_t position = display_place(browser->display, browser->selected)->position;
    size_t low = 0, high = browser->rows.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (display_place(browser->display, browser->rows.items[middle])->position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void browser_apply_folds(struct browser *browser) {
    node_id outermost = browser->selected;
    for (node_id id = outermost; id != ROOT; id = display_node(browser->display, id)->parent)
        outermost = browser->folded[id] ? id : outermost;
    list_rows(browser);
    if (outermost != browser->selected)
        browser_select(browser, outermost);
}

void browser_fold(struct browser *browser, node_id id, bool folded) {
    browser->folded[id] = folded && id != ROOT && display_place(browser->display, id)->size > 1;
    browser_apply_folds(browser);
}

void browser_fold_all(struct browser *browser, bool folded) {
    const struct display_tree *display = browser->display;
    AUTO_FREE bool *forks = NEW(bool, display->layout.count);
    for (node_id id = display->layout.count; id-- > 1;) {
        bool starts = display_starts_branch(display, id);
        browser->folded[id] =
            folded && starts && !forks[id] && display_place(display, id)->size > 1;
        forks[display_node(display, id)->parent] |= starts || forks[id];
    }
    browser_apply_folds(browser);
}

// The frames of the report's tree that are folded in the display tree.
static bool *folds_in_report(const struct browser *browser) {
    const struct tree *tree = &browser->report->tree;
    bool is_top_down = browser->display && !browser->display->top_down.shown_as;
    const node_id *shown_as = is_top_down ? browser->display->view.shown_as : NULL;
    bool *folds = NEW(bool, tree->nodes.count);
    for (node_id id = 1; shown_as && id < tree->nodes.count; id++)
        folds[id] =
            browser->folded[shown_as[id]] && shown_as[id] != shown_as[tree_node(tree, id)->parent];
    return folds;
}

static void restore_folds(struct browser *browser, const bool *folds) {
    const struct display_tree *display = browser->display;
    free(browser->folded);
    browser->folded = NEW(bool, display->layout.count);
    for (node_id id = 1; !browser->shows_callers && id < browser->report->tree.nodes.count; id++) {
        node_id shown = display->view.shown_as[id];
        browser->folded[shown] |=
            folds[id] && shown != ROOT && display_place(display, shown)->size > 1;
    }
    for (node_id id = 1; browser->shows_callers && id < display->layout.count; id++)
        browser->folded[id] =
            display_node(display, id)->depth == 1 && display_place(display, id)->size > 1;
}

static void change_display(struct browser *browser, struct view_options options) {
    AUTO_FREE bool *folds = folds_in_report(browser);
    AUTO_RANKSET rankset *earlier = (rankset *)browser->options.only;
    if (options.only != earlier)
        display_cache_drop(&browser->displays, true);
    browser->options = options;
    browser->options.only = rankset_share(options.only);
    browser->display =
        display_cache_get(&browser->displays, &browser->self_samples, key_of(browser));
    if (browser->display->ordering != browser->ordering)
        display_sort(browser->display, browser->ordering);
    restore_folds(browser, folds);
    list_rows(browser);
}

// A frame is in many places of an inverted tree, so the cursor keeps to the stack that it was on.
static void show_other_callers(struct browser *browser, struct view_options options) {
    node_id end = end_of(browser, browser->rank, browser->selected);
    bool was_first = display_node(browser->display, browser->selected)->depth == 1;
    change_display(browser, options);
    const struct display_tree *display = browser->display;
    node_id outermost = display->view.shown_as[end],
            own = display->top_down.shown_as[browser->anchor];
    uint32_t depth = tree_node(&display->top_down.tree, own)->depth;
    node_id id = was_first || !depth ? ROOT : climb(&display->view.tree, outermost, depth - 1);
    if (outermost == ROOT)
        browser_select_suspect(browser);
    else
        browser_select(browser, id != ROOT ? id : innermost(browser, outermost));
}

// The anchor stays while its frame is hidden, so that toggling back returns to it.
void browser_show(struct browser *browser, struct view_options options) {
    if (browser->shows_callers) {
        show_other_callers(browser, options);
        return;
    }
    change_display(browser, options);
    const node_id *shown_as = browser->display->view.shown_as;
    node_id id = browser->anchor;
    while (id != ROOT && shown_as[id] == ROOT)
        id = tree_node(&browser->report->tree, id)->parent;
    if (id != ROOT &&
        rankset_has(display_place(browser->display, shown_as[id])->ranks, browser->rank))
        reveal(browser, shown_as[id]);
    else if (id != ROOT && shown_as[id] == shown_as[browser->anchor])
        browser_select(browser, shown_as[id]);
    else if (!browser_select_rank(browser, browser->rank))
        browser_select_suspect(browser);
}

void browser_show_callers(struct browser *browser, bool callers) {
    if (callers == browser->shows_callers)
        return;
    browser->shows_callers = callers;
    if (callers) {
        change_display(browser, browser->options);
        browser_select(browser, browser->rows.count ? browser->rows.items[0] : ROOT);
    } else {
        browser_show(browser, browser->options);
    }
}

void browser_sort(struct browser *browser, enum ordering ordering) {
    browser->ordering = ordering;
    display_sort(browser->display, ordering);
    list_rows(browser);
}

void browser_prepare(struct browser *browser) {
    display_cache_prepare(&browser->displays, &browser->self_samples, key_of(browser));
}

bool browser_is_prepared(struct browser *browser) {
    return display_cache_is_prepared(&browser->displays, &browser->self_samples, key_of(browser));
}

static int order_ends(const void *left, const void *right, void *entries) {
    node_id a = *(const node_id *)left, b = *(const node_id *)right;
    const struct stack_samples *of = entries;
    return of[a].samples != of[b].samples ? ORDER(of[b].samples, of[a].samples) : ORDER(a, b);
}

void browser_init(struct browser *browser, const struct report *report,
                  struct view_options options) {
    *browser = (struct browser){.report = report, .rank = RANK_LIMIT};
    for (node_id id = 1; id < report->tree.nodes.count; id++) {
        const struct node *node = tree_node(&report->tree, id);
        if (node_ends_stack(node))
            *ARRAY_ADD(browser->ends) = id;
        browser->has_lines |= node->frame.file && node->frame.line;
    }
    self_samples_init(&browser->self_samples, report);
    if (browser_has_samples(browser) && browser->ends.count)
        qsort_r(browser->ends.items, browser->ends.count, sizeof(node_id), order_ends,
                browser->self_samples.of);
    browser_show(browser, options);
}

void browser_release(struct browser *browser) {
    display_cache_drop(&browser->displays, false);
    rankset_release((rankset **)&browser->options.only);
    free(browser->folded);
    free(browser->rows.items);
    free(browser->ends.items);
    self_samples_release(&browser->self_samples);
    *browser = (struct browser){0};
}
