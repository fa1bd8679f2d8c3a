// The actions that ask for something: a search, a filter or a rank.
#include "tree-merge/analysis/wording.h"
#include "viewer/model/rank_filter.h"
#include "viewer/model/search.h"
#include "viewer/ui/actions.h"

static void ask(struct viewer *viewer, const struct prompt_kind *kind) {
    viewer->prompt = (struct prompt){.kind = kind};
}

static void find(struct viewer *viewer, size_t position, bool forward) {
    const char *pattern = viewer->pattern.text;
    struct search_result found =
        search_display(viewer->browser.display, pattern, position, forward);
    if (found.count) {
        browser_select(&viewer->browser, found.node);
        viewer_say(viewer, "match %zu of %zu", found.number, found.count);
    } else if (search_tree(&viewer->browser.report->tree, pattern)) {
        viewer_warn(viewer, "only hidden frames match; try i (internals), t (threads), L (lines) "
                            "or Esc (all ranks)");
    } else {
        viewer_warn(viewer, "no frame matches");
    }
}

static void search_as_typed(struct viewer *viewer, const char *text) {
    viewer->pattern = short_format("%s", text);
    browser_select(&viewer->browser, viewer->search_start);
    if (*text)
        find(viewer, display_place(viewer->browser.display, viewer->search_start)->position, true);
}

static void cancel_search(struct viewer *viewer) {
    search_as_typed(viewer, "");
}

void act_ask_search(struct viewer *viewer, int unused) {
    static const struct prompt_kind kind = {"/", "function, file:line or module", search_as_typed,
                                            search_as_typed, cancel_search};
    actions_show_tree(viewer);
    viewer->search_start = viewer->browser.selected;
    ask(viewer, &kind);
}

void act_search_again(struct viewer *viewer, int forward) {
    const struct browser *browser = &viewer->browser;
    if (!viewer->pattern.text[0]) {
        viewer_warn(viewer, "there is no search to repeat; / starts one");
        return;
    }
    actions_show_tree(viewer);
    find(viewer, display_place(browser->display, browser->selected)->position + forward, forward);
}

static void go_to_rank(struct viewer *viewer, const char *text) {
    struct browser *browser = &viewer->browser;
    uint64_t rank;
    if (!*text)
        return;
    if (!text_number(text, browser->report->size - 1, &rank))
        viewer_warn(viewer, "there is no rank %s: the job has ranks 0 to %u", text,
                    browser->report->size - 1);
    else if (browser->options.only && !rankset_has(browser->options.only, rank))
        viewer_warn(viewer, "the filter leaves rank %s out; Esc drops it", text);
    else if (!browser_select_rank(browser, rank))
        viewer_warn(viewer, "rank %s has no stack", text);
}

void act_ask_rank(struct viewer *viewer, int unused) {
    static const struct prompt_kind kind = {
        .label = "Go to rank: ", .example = "", .accept = go_to_rank};
    ask(viewer, &kind);
}

void actions_filter(struct viewer *viewer, const rankset *ranks) {
    struct view_options options = viewer->browser.options;
    options.only = rankset_count(ranks) < viewer->browser.report->size ? ranks : NULL;
    AUTO_RANKSET rankset *kept =
        rankset_share(options.only); // it may belong to the old display tree
    browser_show(&viewer->browser, options);
    if (kept)
        viewer_say(viewer, "showing %s; Esc shows all", ranks_phrase(kept).text);
}

static void apply_filter(struct viewer *viewer, const char *text) {
    AUTO_RANKSET rankset *ranks = NULL;
    struct error error;
    if (*text && !rank_filter_parse(viewer->browser.report, text, &ranks, &error))
        viewer_warn(viewer, "%s", error.text);
    else
        actions_filter(viewer, ranks);
}

void act_ask_filter(struct viewer *viewer, int unused) {
    static const struct prompt_kind kind = {
        .label = "Filter: ", .example = "0-3,7 or n3 or n[1-4] or blocked", .accept = apply_filter};
    ask(viewer, &kind);
}

void act_filter_selection(struct viewer *viewer, int keeps) {
    const struct display_tree *display = viewer->browser.display;
    const rankset *ranks = display_place(display, viewer->browser.selected)->ranks;
    AUTO_RANKSET rankset *chosen =
        keeps ? rankset_share(ranks)
              : rankset_difference(display_place(display, ROOT)->ranks, ranks);
    if (chosen)
        actions_filter(viewer, chosen);
    else
        viewer_warn(viewer, "that would leave no rank");
}
