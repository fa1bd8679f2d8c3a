// The section of a report that says which ranks failed, and how.
#include "tree-merge/model/section.h"

static int order_failure_kinds(const void *left, const void *right) {
    const struct failure *a = left, *b = right;
    int order = ORDER(a->trigger, b->trigger);
    order = order ? order : text_order(a->signal, b->signal);
    order = order ? order : text_order(a->exit_reason.text, b->exit_reason.text);
    if (!order && a->trigger == TRIGGER_KILLED) // each keeps its own time
        order = ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : ORDER(a->node, b->node);
}

static int order_failures(const void *left, const void *right) {
    const struct failure *a = left, *b = right;
    int order = ORDER(a->trigger, b->trigger);
    order = order ? order : ORDER(rankset_first(a->ranks), rankset_first(b->ranks));
    return order ? order : order_failure_kinds(a, b);
}

// Often only one of the ranks that fail together says why.
static bool has_better_message(const struct failure *failure, const struct failure *other) {
    if (!failure->message || !other->message)
        return failure->message != NULL;
    int order = ORDER(other->message_rank, failure->message_rank);
    order = order ? order : text_order(failure->message, other->message);
    return (order ? order : text_order(failure->message_site, other->message_site)) > 0;
}

static void join_failures(void *kept, void *dropped) {
    struct failure *a = kept, *b = dropped;
    a->causes_differ |= b->causes_differ || a->cause != b->cause;
    int order = ORDER(rankset_first(b->ranks), rankset_first(a->ranks));
    if (order < 0 || (order == 0 && text_order(b->cause, a->cause) > 0))
        a->cause = b->cause;
    if (order < 0 || (order == 0 && b->call_offset > a->call_offset))
        a->call_offset = b->call_offset;
    if (has_better_message(b, a)) {
        a->message = b->message;
        a->message_rank = b->message_rank;
        a->message_site = b->message_site;
    }
    if (text_order(b->source, a->source) > 0)
        a->source = b->source;
    a->time = MIN(a->time, b->time);
    rankset_join(&a->ranks, b->ranks);
    rankset_release(&b->ranks);
}

static void tidy_failures(struct report *report) {
    SORT_AND_JOIN(report->failures, order_failure_kinds, join_failures);
    ARRAY_SORT(report->failures, order_failures);
    ARRAY_EACH (failure, report->failures)
        tree_node(&report->tree, failure->node)->has_failure = true;
}

static void append_failures(struct report *report, const struct report *other) {
    ARRAY_EACH (failure, other->failures) {
        struct failure *copy = ARRAY_ADD(report->failures);
        *copy = *failure;
        copy->ranks = rankset_share(failure->ranks);
    }
}

static void release_failures(struct report *report) {
    ARRAY_EACH (failure, report->failures)
        rankset_release(&failure->ranks);
    free(report->failures.items);
}

static size_t count_failures(const struct report *report) {
    return report->failures.count;
}

static void move_failures(struct report *report, size_t first, const node_id *moved) {
    for (size_t i = first; i < report->failures.count; i++)
        report->failures.items[i].node = moved[report->failures.items[i].node];
}

const struct section failures_section = {
    .append = append_failures,
    .tidy = tidy_failures,
    .release = release_failures,
    .count = count_failures,
    .move_nodes = move_failures,
};

const struct failure *report_failure_of(const struct report *report, uint32_t rank) {
    const struct failure *found = NULL;
    ARRAY_EACH (failure, report->failures)
        if (rankset_has(failure->ranks, rank))
            found = failure;
    return found;
}

const struct failure *report_leading_failure(const struct report *report) {
    const struct failure *first = report->failures.count ? report->failures.items : NULL;
    ARRAY_EACH (failure, report->failures)
        if (failure->trigger == first->trigger && failure->exit_reason.text &&
            failure->time < first->time)
            first = failure;
    return first;
}

// What a rank printed before it was struck by a signal is seldom the reason.
bool failure_message_tells(const struct failure *failure) {
    if (!failure->message || (failure->cause && (strstr(failure->message, failure->cause) ||
                                                 text_ends(failure->cause, failure->message))))
        return false;
    return !failure->signal || text_order(failure->signal, "SIGABRT") == 0;
}
