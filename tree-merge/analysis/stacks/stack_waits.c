#include "tree-merge/analysis/stacks/stack_waits.h"

#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/script_site.h"

static void add_surrender(struct stack_waits *waits, const rankset *ranks, enum surrender reason) {
    if (!reason)
        return;
    rankset_join(&waits->gave_up, ranks);
    rankset_join(&waits->by_reason[reason], ranks);
}

static struct claimed_call call_at(const char *name, const struct frame *line) {
    if (!line || !line->line)
        return (struct claimed_call){name};
    return (struct claimed_call){name, intern(frame_place(line).text),
                                 intern(frame_name(line).text)};
}

// Scripts often make all their collectives through one helper.
static const char *caller_of_script_line(const struct tree *tree, node_id id) {
    node_id line = script_site_of(tree, id).line;
    node_id caller = line ? script_site_of(tree, tree_node(tree, line)->parent).line : ROOT;
    return caller ? intern(frame_place(&tree_node(tree, caller)->frame).text) : NULL;
}

// The call is what the user's line has called or, without its text, the library's own function.
static struct waiting_place place_of(const struct tree *tree, node_id id, enum awaited awaited) {
    struct call_site where = call_site_of(tree, id);
    const struct frame *line = where.script_frame ? where.script_frame : where.user_frame;
    const struct frame *entry = waiting_call_of(tree, id).frame;
    const char *name = line && line->callee ? line->callee
                       : entry              ? intern(frame_name(entry).text)
                                            : where.callee;
    return (struct waiting_place){
        .awaited = awaited, .call = call_at(name, line), .caller = caller_of_script_line(tree, id)};
}

static bool is_same_place(const struct waiting_place *a, const struct waiting_place *b) {
    return a->call.site == b->call.site && (a->call.site || a->call.name == b->call.name) &&
           (!a->caller || !b->caller || a->caller == b->caller);
}

static void add_place(struct stack_waits *waits, struct waiting_place place, const rankset *ranks) {
    struct waiting_place *known = NULL;
    ARRAY_EACH (other, waits->places)
        if (!known && is_same_place(other, &place))
            known = other;
    if (!known)
        *(known = ARRAY_ADD(waits->places)) = place;
    known->awaited = MIN(known->awaited, place.awaited);
    // The name must not depend on the order in which the stacks were merged.
    if (!known->call.name || (place.call.name && strcmp(place.call.name, known->call.name) < 0))
        known->call.name = place.call.name;
    rankset_join(&known->ranks, ranks);
    rankset_join(&waits->all, ranks);
}

// The ranks in which a thread of the backward pass waits.
static rankset *find_waiting_in_backward(const struct tree *tree) {
    rankset *ranks = NULL;
    for (node_id id = 0; id < tree->nodes.count; id++) {
        const rankset *others = tree_node(tree, id)->ends[ROLE_OTHER];
        enum awaited awaited = others ? waiting_call_of(tree, id).awaited : AWAITS_NOTHING;
        if (awaited && awaited != AWAITS_BACKWARD && stack_runs_backward(tree, id))
            rankset_join(&ranks, others);
    }
    return ranks;
}

static void add_lead_threads(struct stack_waits *waits, const struct tree *tree) {
    AUTO_RANKSET rankset *in_backward = find_waiting_in_backward(tree);
    for (node_id id = 0; id < tree->nodes.count; id++) {
        const rankset *leads = tree_node(tree, id)->ends[ROLE_LEAD];
        if (!leads)
            continue;
        enum awaited awaited = waiting_call_of(tree, id).awaited;
        AUTO_RANKSET rankset *ranks =
            awaited == AWAITS_BACKWARD          ? rankset_intersection(leads, in_backward)
            : awaited                           ? rankset_share(leads)
            : script_site_of(tree, id).uncaught ? rankset_intersection(leads, waits->gave_up)
                                                : NULL;
        bool is_for_gpu = awaited == AWAITS_GPU || awaited == AWAITS_BACKWARD;
        if (ranks)
            add_place(waits, place_of(tree, id, is_for_gpu ? AWAITS_GPU : AWAITS_RANKS), ranks);
    }
}

// A rank in an `except` or `finally` block has left the place, but its exception has that.
static void add_handlers(struct stack_waits *waits, const struct report *report) {
    ARRAY_EACH (exception, report->exceptions) {
        AUTO_RANKSET rankset *ranks = rankset_difference(exception->ranks, waits->all);
        if (ranks && surrender_of_exception(exception) && exception->place.file)
            add_place(waits,
                      (struct waiting_place){.awaited = AWAITS_RANKS,
                                             .call = call_at(NULL, &exception->place)},
                      ranks);
    }
}

// Where a watchdog's thread has given up, the script's thread is still in its call.
static void add_watched_threads(struct stack_waits *waits, const struct tree *tree) {
    for (node_id id = 0; id < tree->nodes.count && !rankset_covers(waits->all, waits->gave_up);
         id++) {
        AUTO_RANKSET rankset *ranks =
            rankset_intersection(tree_node(tree, id)->ends[ROLE_OTHER], waits->gave_up);
        rankset_remove(&ranks, waits->all);
        if (ranks && script_site_of(tree, id).line && waiting_call_of(tree, id).awaited)
            add_place(waits, place_of(tree, id, AWAITS_RANKS), ranks);
    }
}

static int order_places(const void *left, const void *right) {
    const struct waiting_place *a = left, *b = right;
    int order = ORDER(rankset_count(b->ranks), rankset_count(a->ranks));
    return order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
}

struct stack_waits stack_waits_find(const struct report *report) {
    struct stack_waits waits = {0};
    ARRAY_EACH (exception, report->exceptions)
        add_surrender(&waits, exception->ranks, surrender_of_exception(exception));
    ARRAY_EACH (failure, report->failures)
        add_surrender(&waits, failure->ranks, surrender_of_failure(report, failure));
    add_lead_threads(&waits, &report->tree);
    add_handlers(&waits, report);
    add_watched_threads(&waits, &report->tree);
    rankset_join(&waits.all, waits.gave_up);
    ARRAY_SORT(waits.places, order_places);
    return waits;
}

void stack_waits_release(struct stack_waits *waits) {
    ARRAY_EACH (place, waits->places)
        rankset_release(&place->ranks);
    free(waits->places.items);
    rankset_release(&waits->all);
    rankset_release(&waits->gave_up);
    for (enum surrender reason = 0; reason < SURRENDER_COUNT; reason++)
        rankset_release(&waits->by_reason[reason]);
}
