#include "viewer/model/display_tree.h"

#include <string.h>

#include "viewer/model/inverted_tree.h"

struct phrase scene_label(const rankset *ranks) {
    return phrase_format("[%s]", rankset_phrase(ranks, 16).text);
}

// A child's ranks are among its parent's, so their number tells whether they are the same.
bool scene_starts_branch(const struct scene *scene, node_id id) {
    node_id parent = scene_node(scene, id)->parent;
    return parent == ROOT || !scene_is_only_child(scene, id) ||
           rankset_count(scene_place(scene, id)->ranks) !=
               rankset_count(scene_place(scene, parent)->ranks);
}

static int order_stacks(const void *left, const void *right) {
    const struct scene_stack *a = left, *b = right;
    int order = ORDER(a->role, b->role);
    order = order ? order : ORDER(b->samples, a->samples);
    order = order ? order : ORDER(rankset_count(a->ranks), rankset_count(b->ranks));
    order = order ? order : ORDER(b->suspect, a->suspect);
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : ORDER(a->end, b->end);
}

static void add_stack(struct scene *scene, node_id id, enum role role, const rankset *suspects) {
    const rankset *ranks = scene_node(scene, id)->ends[role];
    if (!ranks)
        return;
    AUTO_RANKSET rankset *suspect = rankset_intersection(ranks, suspects);
    uint64_t samples = scene->shares.of && role == ROLE_LEAD ? scene->shares.of[id].self : 0;
    *ARRAY_ADD(scene->stacks) = (struct scene_stack){id, role, ranks, suspect != NULL, samples};
    scene->of[id].suspect = MIN(scene->of[id].suspect, rankset_first(suspect));
    scene->of[id].all_suspect &= rankset_count(suspect) == rankset_count(ranks);
    scene->label_width = MAX(scene->label_width, (int)strlen(scene_label(ranks).text));
}

static void survey(struct scene *scene, const rankset *suspects) {
    for (node_id id = 0; id < scene->layout.count; id++)
        scene->of[id] = (struct sight){.suspect = RANK_LIMIT, .all_suspect = true};
    for (node_id id = scene->layout.count; id-- > 1;) {
        for (enum role role = 0; role < ROLE_COUNT; role++)
            add_stack(scene, id, role, suspects);
        struct sight *above = &scene->of[scene_node(scene, id)->parent];
        above->suspect = MIN(above->suspect, scene->of[id].suspect);
        above->all_suspect &= scene->of[id].all_suspect;
        if (scene_starts_branch(scene, id))
            scene->label_width = MAX(scene->label_width,
                                     (int)strlen(scene_label(scene_place(scene, id)->ranks).text));
    }
    ARRAY_SORT(scene->stacks, order_stacks);
}

void scene_sort(struct scene *scene, enum ordering ordering) {
    scene->ordering = ordering;
    if (scene->shares.of)
        shares_sort(&scene->shares, &scene->view.tree, ordering, &scene->layout);
}

static void mark_failures(struct scene *scene, const struct report *report, const rankset *only) {
    ARRAY_EACH (failure, report->failures) {
        node_id id = scene->view.shown_as[failure->node];
        if (id != ROOT && !scene->of[id].failure && (!only || rankset_meets(failure->ranks, only)))
            scene->of[id].failure = failure;
    }
}

void scene_build(struct scene **pointer, const struct ledger *ledger, struct view_options options,
                 bool callers) {
    const struct report *report = ledger->report;
    struct scene *scene = *pointer = *pointer ? *pointer : NEW(struct scene, 1);
    if (scene->stage == SCENE_EMPTY) {
        view_init(callers ? &scene->upright : &scene->view, &report->tree, options);
    } else if (scene->stage == SCENE_VIEWED) {
        if (callers)
            callers_init(&scene->view, &scene->upright, &report->tree, options.internals);
        layout_init(&scene->layout, &scene->view.tree, report->suspects);
    } else if (scene->stage == SCENE_LAID_OUT) {
        shares_init(&scene->shares, ledger, &scene->view.tree, &scene->layout, scene->view.shown_as,
                    options.only);
        scene_sort(scene, HEAVIEST_FIRST);
    } else {
        scene->of = NEW(struct sight, scene->layout.count);
        survey(scene, report->suspects);
        mark_failures(scene, report, options.only);
    }
    scene->stage++;
}

void scene_destroy(struct scene **pointer) {
    struct scene *scene = TAKE(*pointer);
    if (!scene)
        return;
    layout_release(&scene->layout);
    view_release(&scene->view);
    view_release(&scene->upright);
    shares_release(&scene->shares);
    free(scene->of);
    free(scene->stacks.items);
    free(scene);
}
