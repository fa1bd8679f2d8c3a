#include "viewer/model/display_tree.h"

#include <string.h>

#include "viewer/model/inverted_tree.h"

struct short_string display_label(const rankset *ranks) {
    return short_format("[%s]", rankset_phrase(ranks, 16).text);
}

static int order_stacks(const void *left, const void *right) {
    const struct display_stack *a = left, *b = right;
    int order = ORDER(a->role, b->role);
    order = order ? order : ORDER(b->samples, a->samples);
    order = order ? order : ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    order = order ? order : ORDER(b->suspect, a->suspect);
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : ORDER(a->end, b->end);
}

static void add_stack(struct display_tree *display, node_id id, enum role role,
                      const rankset *suspects) {
    const rankset *ranks = display_node(display, id)->ends[role];
    if (!ranks)
        return;
    AUTO_RANKSET rankset *suspect = rankset_intersection(ranks, suspects);
    uint64_t samples =
        display_has_samples(display) && role == ROLE_LEAD ? display->node_samples.of[id].self : 0;
    *ARRAY_ADD(display->stacks) = (struct display_stack){id, role, ranks, suspect != NULL, samples};
    display->of[id].suspect = MIN(display->of[id].suspect, rankset_first(suspect));
    display->of[id].all_suspect &= rankset_count(suspect) == rankset_count(ranks);
    display->label_width = MAX(display->label_width, (int)strlen(display_label(ranks).text));
}

static void mark_suspects(struct display_tree *display, const rankset *suspects) {
    for (node_id id = 0; id < display->layout.count; id++)
        display->of[id] = (struct display_marks){.suspect = RANK_LIMIT, .all_suspect = true};
    for (node_id id = display->layout.count; id-- > 1;) {
        for (enum role role = 0; role < ROLE_COUNT; role++)
            add_stack(display, id, role, suspects);
        struct display_marks *above = &display->of[display_node(display, id)->parent];
        above->suspect = MIN(above->suspect, display->of[id].suspect);
        above->all_suspect &= display->of[id].all_suspect;
        if (display_starts_branch(display, id))
            display->label_width =
                MAX(display->label_width,
                    (int)strlen(display_label(display_place(display, id)->ranks).text));
    }
    ARRAY_SORT(display->stacks, order_stacks);
}

void display_sort(struct display_tree *display, enum ordering ordering) {
    display->ordering = ordering;
    if (display_has_samples(display))
        node_samples_sort(&display->node_samples, &display->view.tree, ordering, &display->layout);
}

static void mark_failures(struct display_tree *display, const struct report *report,
                          const rankset *only) {
    ARRAY_EACH (failure, report->failures) {
        node_id id = display->view.shown_as[failure->node];
        if (id != ROOT && !display->of[id].failure &&
            (!only || rankset_meets(failure->ranks, only)))
            display->of[id].failure = failure;
    }
}

void display_build(struct display_tree **pointer, const struct self_samples *self_samples,
                   struct view_options options, bool callers) {
    const struct report *report = self_samples->report;
    struct display_tree *display = *pointer = *pointer ? *pointer : NEW(struct display_tree, 1);
    if (display->stage == DISPLAY_EMPTY) {
        tree_view_init(callers ? &display->top_down : &display->view, &report->tree, options);
    } else if (display->stage == DISPLAY_VIEWED) {
        if (callers)
            inverted_tree_init(&display->view, &display->top_down, &report->tree,
                               options.internals);
        layout_init(&display->layout, &display->view.tree, report->suspects);
    } else if (display->stage == DISPLAY_LAID_OUT) {
        node_samples_init(&display->node_samples, self_samples, &display->view.tree,
                          &display->layout, display->view.shown_as, options.only);
        display_sort(display, HEAVIEST_FIRST);
    } else {
        display->of = NEW(struct display_marks, display->layout.count);
        mark_suspects(display, report->suspects);
        mark_failures(display, report, options.only);
    }
    display->stage++;
}

void display_destroy(struct display_tree **pointer) {
    struct display_tree *display = TAKE(*pointer);
    if (!display)
        return;
    layout_release(&display->layout);
    tree_view_release(&display->view);
    tree_view_release(&display->top_down);
    node_samples_release(&display->node_samples);
    free(display->of);
    free(display->stacks.items);
    free(display);
}
